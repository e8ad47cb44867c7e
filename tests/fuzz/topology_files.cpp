#include "base/error.hpp"
#include "fuzz/harness.hpp"
#include "topology/formats/made_up_addresses.hpp"
#include "topology/formats/nccl_xml.hpp"
#include "topology/formats/smi_matrix.hpp"
#include "topology/formats/snapshot.hpp"
#include "topology/formats/xml_file.hpp"

namespace railyard::fuzz {
namespace {

constexpr auto kFullSnapshot = R"({"railyard": 1, "host": "a", "hypervisor": "hyper-v", // typed
"cpu": {"arch": "x86_64", "vendor": "amd", "family": 23, "model": 49, "name": "EPYC"},
"numa": [{"id": 1, "cpus": "0-3", "cores": ["0,2", [1, 3]], "distances": [10, 32], "socket": 0},
 {"id": 0, "distances": [32, 10], "allowed": false}],
"switches": [{"bus": "01:00.0", "pcie": {"gts": 16, "width": 16}}],
"gpus": [{"bus": "0000:0c:00.0", "numa": 0, "bridges": ["01:00.0", "02:04.0", "03:00.0"], "arch": "gfx942",
  "host_bridge": "00:00.0", "partitions": 2, "uuid": "u", "serial": "s", "no_peer_access": ["22:00.0"],
  "links": [{"type": "xgmi", "to": "22:00.0", "count": 1, "mb_per_s": 50000, "hops": 1}]},
 {"bus": "22:00.0", "vendor": "nvidia", "gdr": "no", "bridges": ["03:00.0"],
  "links": [{"to": "switch", "bus": "30:00.0"}, {"to": "cpu", "numa": 1}]}],
"nics": [{"name": "mlx5_0", "bus": "0d:00.0", "numa": -1, "guid": "1", "model": "m", "pcie": {"gts": 32},
  "ports": [{"port": 1, "active": true, "link": "ethernet", "gbps": 400, "mtu": 4096, "bond": ["eth0"],
   "gids": [{"index": 3, "type": "roce-v2", "address": "192.0.2.1", "prefix": 24, "netdev": "eth0"}]}]},
 {"name": "efa0", "bus": "0d:00.0", "shares_bus": true, "api": "fabric", "provider": "efa", "usable": false}]})";

constexpr auto kConditionSnapshot = R"({"railyard": 1,
"nics": [{"name": "ib0", "ports": [{"link": "infiniband", "lid": 7, "gids": [{"address": "fe80::1"}]}]}],
"condition": {"locked_kib": "unlimited", "ipc_lock": true, "numa_balancing": false, "peer_memory": true,
 "dma_buf": false, "cpus": "0-1", "every_gpu": false,
 "devices": [{"bus": "0c:00.0", "trained": {"gts": 8, "width": 4}, "most": {"gts": 32, "width": 16},
  "acs": ["02:04.0"], "iommu": "translating"}],
 "nics": [{"name": "ib0", "fault": "no-provider", "dma_buf": true}]}})";

constexpr auto kRcclDump = R"(<?xml version="1.0"?><system version="2"><!-- dumped -->
<cpu numaid="1" affinity="00000003,80000000" arch="x86_64" vendor="AuthenticAMD" familyid="143" modelid="49">
<pci busid="0000:81:00.0" class="0x060400" link_speed="16 GT/s" link_width="8">
<pci busid="0000:83:00.0" class="0x038000" link_speed="16.0 GT/s PCIe" link_width="16">
<gpu sm="104" gcn="910" gdr="1"><xgmi target="0000:03:00.0" count="4" tclass="0x038000"/></gpu>
</pci>
<pci busid="0000:84:00.0" class="0x020700" link_speed="32 GT/s" link_width="16"><nic>
<net name="mlx5_0" speed="200000" port="1" guid="0x20cd6000"/>
<net name="mlx5_1" speed="100000" port="2" gdr="0"/>
</nic></pci>
</pci></cpu>
<cpu numaid="0">
<pci busid="0000:03:00.0" class="0x120000" link_speed="Unknown"><gpu gcn="gfx942:sramecc+"/></pci>
<nic><net name="eth0" speed="1000" port="0" guid="0x1"/></nic>
</cpu></system>)";

constexpr auto kVendorFile = R"(<system><cpu numaid="0">
<pci busid="ffff:ff:01.0" class="0x060400">
<pci busid="0000:03:00.0" class="0x030200" vendor="0x10de" device="0x20b0"><gpu sm="90">
<nvlink target="0000:1c:00.0" count="5" tclass="0x068000"/>
<c2c bw="44712" count="10"/>
</gpu></pci>
<pci busid="0000:10:1b.0" class="0x020000" vendor="0x1d0f" device="0xefa0"/>
<pci busid="0000:11:00.0"/>
</pci></cpu></system>)";

constexpr auto kRackDump = R"(<system><cpu host_hash="0x1" numaid="0">
<pci busid="0008:01:00.0" vendor="0x10de" device="0x2941">
<gpu dev="0" sm="100" mlopart="0"><nvlink target="fffffff:ff:ff.0" count="18" tclass="0x068000"/></gpu>
<gpu dev="0" sm="100" mlopart="1"/>
</pci></cpu>
<cpu host_hash="0x2" numaid="0">
<pci busid="0008:01:00.0" vendor="0x1002" device="0x74a0"><gpu gcn="gfx942"><xgmi target="0008:02:00.1"/></gpu></pci>
<pci busid="0008:02:00.0"><gpu gcn="gfx942"/></pci>
<pci busid="0008:02:00.1"><gpu gcn="gfx942"/></pci>
</cpu></system>)";

constexpr auto kNvidiaSmi = R"($ nvidia-smi topo -m
[4mGPU0 GPU1 GPU2 NIC0 NIC1 ib7 CPU Affinity NUMA Affinity GPU NUMA ID[0m
GPU0 X NV18 NV18 PIX PXB SYS 0-3,8 0,3-5 2
GPU1 NV18 X NV18 NODE NODE SOC 0 N/A
GPU2 NV18 NV18 X SYS SYS C2C N/A
NIC0 PIX NODE SYS X PXB SYS
NIC1 PXB NODE SYS PXB X SYS
ib7 SYS SOC C2C SYS SYS X
NIC Legend:
NIC0: mlx5_0
NIC1: mlx5_1
)";

constexpr auto kRocmSmi = R"(== Weight between two GPUs ==
GPU0 GPU1
GPU0 0 30
GPU1 30 0
== Link Type between two GPUs ==
GPU0 GPU1
GPU0 0 XGMI
GPU1 PCIE 0
GPU[0] : (Topology) Numa Node: 0
GPU[1] : (Topology) Numa Affinity: 1
)";

constexpr auto kAmdSmi = R"(LINK TYPE TABLE:
0000:0c:00.0 0000:0c:00.1 0000:22:00.0
0000:0c:00.0 SELF XGMI XGMI
0000:0c:00.1 XGMI SELF XGMI
0000:22:00.0 XGMI XGMI SELF
NUMA BW TABLE:
0000:0c:00.0 0000:0c:00.1 0000:22:00.0
0000:0c:00.0 N/A 0-0 50000-100000
0000:0c:00.1 0-0 N/A 50000-100000
0000:22:00.0 50000-100000 50000-100000 N/A
)";

/// `railyard topo` saves any machine in both formats, and what it saves must load.
void save_and_load(const Machine& machine, const Condition& condition) {
  const std::string saved = write_snapshot(machine, condition);
  const std::string exported = write_nccl_xml(has_made_up_addresses(machine) ? Machine{} : machine, {});
  try {
    const Snapshot loaded = read_whole_snapshot(saved, "saved");
    const std::string again = write_snapshot(loaded.machine, loaded.condition);
    require(again == saved, "loading changes nothing:\n" + saved + again);
    const XmlFile well_formed(exported, "exported");
  } catch (const Error& error) {
    require(false, std::string("a saved machine loads: ") + error.what());
  }
}

void parse_snapshot(std::string_view input) {
  const Snapshot snapshot = read_whole_snapshot(input, "input");
  save_and_load(snapshot.machine, snapshot.condition);
}

void parse_nccl_xml(std::string_view input) {
  XmlFile file(input, "input");
  for (const Overlay& host : read_nccl_xml(file)) save_and_load(host.machine, {});
}

void parse_smi_matrix(std::string_view input) {
  const PastedText text(input, "input");
  std::optional<Machine> machine = read_nvidia_smi(text);
  if (!machine) machine = read_amd_smi(text);
  if (!machine) fail(ErrorKind::usage, "no matrix");
  require(!machine->gpus.empty(), "a matrix has a GPU");
  save_and_load(*machine, {});
}

}  // namespace

Harness snapshot_harness() { return {"snapshot", parse_snapshot, {kFullSnapshot, kConditionSnapshot}}; }
Harness nccl_xml_harness() { return {"nccl_xml", parse_nccl_xml, {kRcclDump, kVendorFile, kRackDump}}; }
Harness smi_matrix_harness() { return {"smi_matrix", parse_smi_matrix, {kNvidiaSmi, kRocmSmi, kAmdSmi}}; }

}  // namespace railyard::fuzz
