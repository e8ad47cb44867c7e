#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace railyard {

/// A full PCI address.
struct BusId {
  std::uint32_t domain = 0;
  std::uint8_t bus = 0;
  std::uint8_t device = 0;
  std::uint8_t function = 0;

  auto operator<=>(const BusId&) const = default;
};

/// As in "0000:0c:00.0".
std::string to_string(const BusId& id);

/// In any letter case; the domain may be left out.
std::optional<BusId> parse_bus_id(std::string_view text);

/// The operating system's numbers of some logical CPUs, ascending.
using CpuSet = std::vector<int>;

constexpr int kMaxCpus = 16384;

/// The kernel's list form, as in "0-3,8".
std::string format_cpu_list(const CpuSet& cpus);
std::optional<CpuSet> parse_cpu_list(std::string_view text);

struct Cpu {
  std::string arch;           ///< "x86_64", "aarch64" or "ppc64"; empty if unknown.
  std::string vendor;         ///< "amd", "intel", "zhaoxin" or another name in lower case; empty if unknown.
  std::optional<int> family;  ///< As /proc/cpuinfo counts: AMD Rome is family 23, model 49.
  std::optional<int> model;
  std::string name;

  bool operator==(const Cpu&) const = default;
};

struct NumaNode {
  int id = 0;  ///< The operating system's number.
  CpuSet cpus;
  std::vector<CpuSet> cores;   ///< The hardware threads of each core; empty if unknown or if each core has one.
  std::vector<int> distances;  ///< The kernel's, in the order of Machine::numa; empty if unknown.
  std::optional<int> socket;
  bool allowed = true;  ///< False if this process's cpuset forbids memory there.

  bool operator==(const NumaNode&) const = default;
};

/// Either figure is 0 if unknown.
struct PcieLink {
  double gts = 0;
  int width = 0;

  bool operator==(const PcieLink&) const = default;
};

inline bool is_known(const std::optional<PcieLink>& link) { return link && link->gts > 0 && link->width > 0; }

/// C2C joins an NVIDIA GPU to its Grace CPU.
enum class GpuLinkType { xgmi, nvlink, c2c };

struct GpuLink {
  GpuLinkType type = GpuLinkType::xgmi;
  std::optional<BusId> to;  ///< A GPU of this machine. Absent for a link to a switch or a CPU.
  int count = 1;
  std::optional<int> megabytes_per_second;  ///< Nominal, per direction, all `count` links together.
  int hops = 1;                             ///< More than 1 where the driver routes through other GPUs.
  std::optional<BusId> switch_bus;          ///< Which switch, if known. Those of one link domain count as one.
  bool to_cpu = false;                      ///< As on Grace and POWER.
  std::optional<int> cpu_numa;              ///< Which CPU, if not the GPU's own.

  bool operator==(const GpuLink&) const = default;
};

enum class GpuVendor { unknown, amd, nvidia };

struct Gpu {
  BusId bus;
  std::optional<int> numa;
  std::vector<BusId> bridges;  ///< The upstream port of each PCIe switch above it, top first.
  std::string arch;            ///< As in "gfx942" or "sm_90"; empty if unknown.
  std::optional<PcieLink> pcie;
  std::vector<GpuLink> links;
  std::vector<BusId> no_peer_access;
  std::optional<BusId> host_bridge;  ///< The root bus that it hangs from, as device 0 of that bus.
  GpuVendor vendor = GpuVendor::unknown;
  std::string model;
  std::string uuid;
  std::string serial;
  int partitions = 1;  ///< The logical devices that its driver splits it into.
  bool gdr = true;     ///< A NIC may reach its memory.
  /// GPUs with the same domain share a link switch, even across machines, as in an NVL72 rack. Empty if none.
  std::string link_domain;
  bool integrated = false;  ///< It shares a package and its memory with the CPU, as MI300A does.
  bool lost = false;        ///< Its driver says that it has fallen off the bus.

  bool operator==(const Gpu&) const = default;
};

/// 90 for "sm_90"; none for any but an NVIDIA architecture.
std::optional<int> compute_capability(const Gpu& gpu);

/// Whether kernels on this architecture see a NIC's writes in order.
bool orders_rdma_writes(const Gpu& gpu);

/// Whether C2C joins it to its CPU, as in GH200 and GB200.
bool has_c2c(const Gpu& gpu);
bool is_c2c(const Gpu& gpu, const GpuLink& link);

bool has_switch_link(const Gpu& gpu);

/// Whether a link switch joins two GPUs, which may be on different machines.
bool share_link_domain(const Gpu& a, const Gpu& b);

enum class GidType { ib, roce_v1, roce_v2 };

using GidAddress = std::array<std::uint8_t, 16>;

/// As IPv6 text, as in "::ffff:192.0.2.1".
std::string format_gid(const GidAddress& address);

/// Takes plain IPv4 text too.
std::optional<GidAddress> parse_gid(std::string_view text);

/// Whether it is ::ffff:a.b.c.d.
bool is_ipv4(const GidAddress& address);

struct Gid {
  int index = 0;
  GidType type = GidType::roce_v2;
  GidAddress address{};       ///< On InfiniBand, its first half is the subnet.
  std::optional<int> prefix;  ///< In bits of the address's own family.
  std::string netdev;

  bool operator==(const Gid&) const = default;
};

enum class LinkLayer { ethernet, infiniband };

struct Port {
  int number = 1;
  bool active = true;
  std::optional<LinkLayer> link;
  std::optional<double> gbps;  ///< For a bond, that of all its members.
  std::vector<Gid> gids;
  std::optional<int> mtu;  ///< In bytes.
  std::optional<int> lid;
  std::vector<std::string> bond;  ///< The interfaces that are bonded into this port.

  bool operator==(const Port&) const = default;
};

/// How a NIC is driven.
enum class NicApi {
  verbs,    ///< Reliable connections.
  fabric,   ///< RDMA through libfabric only: EFA and Slingshot.
  sockets,  ///< No RDMA, so never a rail. NCCL's files list such interfaces.
};

struct Nic {
  std::string name;
  std::optional<BusId> bus;
  std::optional<int> numa;
  std::vector<BusId> bridges;
  std::optional<PcieLink> pcie;
  bool usable = true;
  std::vector<Port> ports;
  std::optional<BusId> host_bridge;
  NicApi api = NicApi::verbs;
  std::string provider;  ///< libfabric's, where that is the API: "efa" or "cxi".
  std::string model;
  std::string guid;               ///< The same for the functions of one chip; empty if unknown.
  bool gdr = true;                ///< It may reach a GPU's memory.
  bool shares_bus = false;        ///< A GPU or earlier NIC has its address: NCCL lists a card's functions under one.
  bool virtual_function = false;  ///< Of SR-IOV.

  bool operator==(const Nic&) const = default;
};

/// "mlx5_0", or "mlx5_0:2" on a NIC with several ports.
std::string port_name(const Nic& nic, int port);

/// Readers and discovery give each switch an address of its own, and list each link between two GPUs at both ends.
struct Machine {
  std::string host;
  std::vector<NumaNode> numa;  ///< By id.
  std::vector<Gpu> gpus;       ///< In PCI order.
  std::vector<Nic> nics;       ///< In PCI order; then, by name, those with no address.
  Cpu cpu;
  std::map<BusId, PcieLink> switch_links;  ///< The link above each switch in a `bridges` list, if known.
  std::string hypervisor;                  ///< "hyper-v" where the firmware says so; else empty.
  std::vector<std::string> warnings;       ///< What was odd about its source. Snapshots leave them out.
  bool lists_nics = true;                  ///< False if its source would not show them, so that it may have some.

  bool operator==(const Machine&) const = default;
};

/// Null if there is none.
const Gpu* find_gpu(const Machine& machine, const BusId& bus);
Gpu* find_gpu(Machine& machine, const BusId& bus);
const Nic* find_nic(const Machine& machine, std::string_view name);
const NumaNode* find_numa_node(const Machine& machine, int id);

/// The names that snapshots use.
std::string_view to_string(GpuLinkType type);
std::string_view to_string(GpuVendor vendor);
std::string_view to_string(GidType type);
std::string_view to_string(LinkLayer link);
std::string_view to_string(NicApi api);

}  // namespace railyard
