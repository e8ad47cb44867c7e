#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.hpp"
#include "topology/formats/gpu_partitions.hpp"
#include "topology/formats/nccl_xml.hpp"
#include "topology/formats/xml_file.hpp"
#include "topology/model/coherent_gpus.hpp"
#include "topology/model/limits.hpp"
#include "topology/model/names.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {
namespace {

using pugi::xml_node;

constexpr unsigned kNvSwitchClass = 0x068000;
constexpr unsigned kCpuClass = 0x068001;
constexpr double kHighestMbps = 1e7;
constexpr int kMostLinks = 1024;

std::optional<std::uint64_t> hex_number(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return parse_number<std::uint64_t>(text, 16);
}

/// NCCL's socket transport writes its interfaces in the same form as RDMA devices.
bool is_socket_interface(std::string_view name) {
  constexpr std::array kPrefixes{"en", "eth", "bond", "veth", "virbr", "docker", "br-", "wl"};
  return name == "lo" || std::ranges::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

/// Reads one host.
class NcclReader {
 public:
  explicit NcclReader(XmlFile& file) : file_(file) {}

  Overlay read(const std::vector<xml_node>& cpus) {
    for (const xml_node cpu : cpus) read_cpu(cpu);
    fold_partitions(machine_.gpus);
    normalise(machine_);
    name_nics();
    return {std::move(machine_), std::move(unknown_devices_)};
  }

 private:
  std::optional<int> integer(xml_node element, const char* name, int lowest, int highest) const {
    const std::string_view text = attribute_of(element, name);
    if (text.empty()) return std::nullopt;
    const auto value = parse_number<int>(text);
    if (!value || *value < lowest || *value > highest) {
      file_.expected(element, name, fmt::format("a whole number from {} to {}", lowest, highest));
    }
    return value;
  }

  std::uint64_t hex(xml_node element, const char* name) const {
    const std::string_view text = attribute_of(element, name);
    const auto value = text.empty() ? 0 : hex_number(text);
    if (!value) file_.expected(element, name, "a hexadecimal number");
    return *value;
  }

  CpuSet affinity_of(xml_node cpu) const {
    const std::vector<std::string_view> words = split(attribute_of(cpu, "affinity"), ",");
    CpuSet cpus;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const auto bits = hex_number(words[words.size() - 1 - i]);
      if (!bits || *bits >> 32 != 0 || i >= kMaxCpus / 32) {
        file_.expected(cpu, "affinity", fmt::format("a mask of up to {} CPUs, as in 000000ff,ffff0000", kMaxCpus));
      }
      for (int bit = 0; bit < 32; ++bit) {
        if ((*bits >> bit & 1) != 0) cpus.push_back(32 * i + bit);
      }
    }
    return cpus;
  }

  Cpu cpu_type(xml_node element) const {
    Cpu cpu{cpu_arch_name(attribute_of(element, "arch")), cpu_vendor_name(attribute_of(element, "vendor")),
            integer(element, "familyid", 0, 0xffff), integer(element, "modelid", 0, 0xffff)};
    // NCCL shifts CPUID's extended family where it should add it: 0x8f stands for 15 + 8.
    if (cpu.family && (*cpu.family & 0xf) == 0xf) cpu.family = 0xf + (*cpu.family >> 4);
    return cpu;
  }

  void read_cpu(xml_node cpu) {
    if (machine_.cpu == Cpu{}) machine_.cpu = cpu_type(cpu);
    PciPlace place;
    const int id = integer(cpu, "numaid", -1, kMaxNumaNodes - 1).value_or(-1);
    if (id >= 0) place.numa = id;
    if (id >= 0 && find_numa_node(machine_, id) == nullptr) machine_.numa.push_back({id, affinity_of(cpu)});
    if (const xml_node gpu = cpu.child("gpu")) file_.refuse(gpu, "must lie inside a <pci>, which gives its address");
    for (const xml_node pci : cpu.children("pci")) read_pci(pci, place);
    for (const xml_node nic : cpu.children("nic")) read_nets(nic, {.numa = place.numa});
  }

  std::optional<PcieLink> link_of(xml_node pci) const {
    std::string_view speed = attribute_of(pci, "link_speed");
    const double gts = take_number(speed).value_or(0);  // The kernel's "Unknown" is common.
    if (gts < 0 || gts > 1024) file_.expected(pci, "link_speed", "a speed such as 16.0 GT/s");
    const int width = integer(pci, "link_width", -1, 255).value_or(0);
    const PcieLink link{gts, width < 0 || width > 32 ? 0 : width};
    return link == PcieLink{} ? std::nullopt : std::optional(link);
  }

  void read_pci(xml_node pci, PciPlace place) {
    place.bus = file_.bus_id(pci, "busid");
    place.pcie = link_of(pci);
    const PciIdentity id{static_cast<std::uint16_t>(hex(pci, "class") >> 8),
                         static_cast<std::uint16_t>(hex(pci, "vendor")),
                         static_cast<std::uint16_t>(hex(pci, "device"))};
    if (pci.child("gpu") || has_gpu_class(id)) {
      read_gpu(pci, place, id);
    } else if (pci.child("nic") || id.kind >> 8 == 0x02) {
      read_nic(pci, place, id);
    } else if (pci.child("pci")) {
      if (++switch_count_ > kMaxPciDevices) refuse_count(pci, "switches", kMaxPciDevices);
      place.bridges.push_back(switches_.claim(place.bus, machine_));
      if (place.pcie) machine_.switch_links[place.bridges.back()] = *place.pcie;
      for (const xml_node child : pci.children("pci")) read_pci(child, place);
      return;
    } else if (id.kind == 0) {
      file_.claim_address(pci, place.bus);
      unknown_devices_.push_back(place);
    }
    if (const xml_node child = pci.child("pci")) file_.refuse(child, "lies inside a GPU or a NIC, not a switch");
  }

  void read_gpu(xml_node pci, const PciPlace& place, const PciIdentity& id) {
    file_.claim_address(pci, place.bus);
    if (machine_.gpus.size() == kMaxGpus) refuse_count(pci, "GPUs", kMaxGpus);
    auto gpu = device_at<Gpu>(place);
    const xml_node details = pci.child("gpu");  // Each partition repeats the whole GPU's links.
    gpu.partitions = partitions_in(pci);
    // RCCL keeps the count of compute units in sm. Its older files give gcn as a number, 910 for gfx90a.
    const std::string gcn = gpu_arch_name(attribute_of(details, "gcn"));
    const int sm = integer(details, "sm", -1, 0xffff).value_or(0);
    if (!gcn.empty()) {
      gpu.arch = gcn.starts_with("gfx") ? gcn : "gfx" + (gcn == "910" ? "90a" : gcn);
    } else if (sm > 0 && id.vendor != 0x1002 && !details.child("xgmi")) {
      gpu.arch = fmt::format("sm_{}", sm);
    }
    gpu.gdr = integer(details, "gdr", -1, 0xff) != 0;
    identify(gpu, id);
    for (const xml_node link : details.children()) read_link(link, gpu);
    identify_coherent(gpu, id);
    machine_.gpus.push_back(std::move(gpu));
  }

  /// There is a <gpu> for each rank. Ranks may share a partition, and a job may leave some partitions out.
  int partitions_in(xml_node pci) const {
    std::set<std::pair<std::string_view, int>> seen;
    int count = 0;
    int highest = 0;
    for (const xml_node gpu : pci.children("gpu")) {
      const std::string_view device = attribute_of(gpu, "dev");
      const int index = integer(gpu, "mlopart", -1, 0xff).value_or(-1);
      if (seen.emplace(device, index).second || (device.empty() && index < 0)) ++count;
      highest = std::max(highest, index);
    }
    return std::max(count, highest + 1);
  }

  void read_link(xml_node element, Gpu& gpu) {
    const std::string_view tag = element.name();
    if (tag != "xgmi" && tag != "nvlink" && tag != "c2c") return;
    GpuLink link;
    link.type = tag == "xgmi" ? GpuLinkType::xgmi : tag == "c2c" ? GpuLinkType::c2c : GpuLinkType::nvlink;
    link.count = integer(element, "count", 0, kMostLinks).value_or(1);
    const std::uint64_t far_class = hex(element, "tclass");
    const std::string_view target = attribute_of(element, "target");
    const bool is_hidden = target.starts_with("fffffff");  // A switch outside the VM, or outside the tray.
    if (tag == "c2c" || far_class == kCpuClass) {
      link.to_cpu = true;
      if (const auto each = integer(element, "bw", 0, 1'000'000)) link.megabytes_per_second = *each * link.count;
    } else if (far_class == kNvSwitchClass || is_hidden) {
      if (!is_hidden) link.switch_bus = parse_bus_id(target);
    } else {
      link.to = file_.bus_id(element, "target");
    }
    gpu.links.push_back(link);
  }

  void read_nic(xml_node pci, const PciPlace& place, const PciIdentity& id) {
    file_.claim_address(pci, place.bus);
    auto card = device_at<Nic>(place);
    identify(card, id);
    const std::size_t before = machine_.nics.size();
    for (const xml_node nic : pci.children("nic")) read_nets(nic, card);
    if (machine_.nics.size() > before) return;
    card.ports.emplace_back();
    add_nic(pci, card);
  }

  /// NCCL lists all functions of a card under the address of the first, and numbers their ports consecutively.
  void read_nets(xml_node element, const Nic& card) {
    const std::size_t first = machine_.nics.size();
    for (const xml_node net : element.children("net")) {
      const std::string name = to_valid_utf8(attribute_of(net, "name"));
      const int number = integer(net, "port", 0, kMaxPorts).value_or(1);
      const bool is_further_port = machine_.nics.size() > first && machine_.nics.back().name == name;
      if (!is_further_port) add_nic(net, describe(net, card, name, number));
      std::vector<Port>& ports = machine_.nics.back().ports;
      const bool is_further_function = !is_further_port && machine_.nics.size() > first + 1;
      Port port{.number = is_further_function ? 1 : std::max(number, 1), .gbps = speed_of(net)};
      if (std::ranges::count(ports, port.number, &Port::number) > 0) file_.refuse(net, "this port is listed twice");
      ports.push_back(port);
    }
  }

  Nic describe(xml_node net, Nic nic, const std::string& name, int port) const {
    nic.name = name;
    nic.gdr = integer(net, "gdr", -1, 0xff) != 0;
    // Transports that have no GUID write a small index there.
    if (const std::uint64_t guid = hex(net, "guid"); guid > 0xffff) nic.guid = fmt::format("{:016x}", guid);
    if (is_socket_interface(name) || (!nic.bus && port == 0)) {
      nic.api = NicApi::sockets;
      nic.provider.clear();
    }
    return nic;
  }

  std::optional<double> speed_of(xml_node net) {
    const std::string_view text = attribute_of(net, "speed");
    const auto mbps = text.empty() ? 0 : parse_number<double>(text);
    if (!mbps || !(*mbps <= 1000 * kHighestMbps)) file_.expected(net, "speed", "a number of Mbit/s");
    if (*mbps <= 0) return std::nullopt;
    if (*mbps <= kHighestMbps) return *mbps / 1e3;
    warn(machine_, fmt::format("speed=\"{}\" is beyond any port in Mbit/s; read as kbit/s", text));
    return *mbps / 1e6;
  }

  void add_nic(xml_node element, Nic nic) {
    if (machine_.nics.size() == kMaxNics) refuse_count(element, "NICs", kMaxNics);
    if (!nic.name.empty() && !names_.insert(nic.name).second) {
      warn(machine_, fmt::format("several NICs are named {}; the later ones are renamed", nic.name));
      nic.name.clear();
    }
    machine_.nics.push_back(std::move(nic));
  }

  /// In PCI order, so that the names do not depend on the order of the file.
  void name_nics() {
    int next = 0;
    for (Nic& nic : machine_.nics) {
      while (nic.name.empty()) {
        const std::string name = fmt::format("nic{}", next++);
        if (!names_.contains(name)) nic.name = name;
      }
    }
    normalise(machine_);
  }

  [[noreturn]] void refuse_count(xml_node element, std::string_view what, std::size_t limit) const {
    file_.refuse(element, fmt::format("more {} than the limit of {}", what, limit));
  }

  XmlFile& file_;
  Machine machine_;
  std::vector<PciPlace> unknown_devices_;
  SwitchAddresses switches_;
  std::size_t switch_count_ = 0;
  std::set<std::string> names_;
};

struct DumpedHost {
  std::string hash;
  std::vector<xml_node> cpus;
};

/// As NCCL writes it. People replace a hash by a word before they publish a dump.
std::string host_hash_of(xml_node cpu) {
  const std::string_view text = attribute_of(cpu, "host_hash");
  const auto number = hex_number(text);
  return number ? fmt::format("{:#x}", *number) : to_valid_utf8(text);
}

std::vector<DumpedHost> hosts_of(const XmlFile& file) {
  std::vector<DumpedHost> hosts;
  std::map<std::string, std::size_t> positions;
  xml_node unmarked;
  for (const xml_node cpu : file.root().children("cpu")) {
    const std::string hash = host_hash_of(cpu);
    if (hash.empty()) {
      unmarked = cpu;
      continue;
    }
    const auto [entry, is_new] = positions.emplace(hash, hosts.size());
    if (is_new) hosts.push_back({hash});
    if (hosts.size() > kMaxHostsInADump)
      file.refuse(cpu, fmt::format("more hosts than the limit of {}", kMaxHostsInADump));
    hosts[entry->second].cpus.push_back(cpu);
  }
  if (hosts.size() > 1) {
    if (unmarked) file.refuse(unmarked, "host_hash is missing, and the file holds several hosts");
    return hosts;
  }
  DumpedHost only;
  for (const xml_node cpu : file.root().children("cpu")) only.cpus.push_back(cpu);
  return {only};
}

/// A digest (FNV-1a) of the set of hosts, since a dump does not hold the fabric's own id.
std::string link_domain_of(const std::vector<DumpedHost>& hosts) {
  std::set<std::string> hashes;
  for (const DumpedHost& host : hosts) hashes.insert(host.hash + ' ');
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const std::string& hash : hashes) {
    for (const unsigned char byte : hash) digest = (digest ^ byte) * 0x100000001b3;
  }
  return fmt::format("nccl-{:016x}", digest);
}

}  // namespace

std::vector<Overlay> read_nccl_xml(XmlFile& file) {
  const xml_node root = file.root();
  if (!root.child("cpu")) file.refuse(root, "holds no <cpu>, so it describes nothing");
  for (const char* name : {"pci", "nic", "gpu"}) {
    if (const xml_node stray = root.child(name)) file.refuse(stray, "must lie inside a <cpu>");
  }
  const std::vector<DumpedHost> hosts = hosts_of(file);
  // NCCL puts several hosts into one dump only if they are of one domain, so a GPU with no link there has lost them.
  const std::string domain = hosts.size() > 1 ? link_domain_of(hosts) : "";
  std::vector<Overlay> overlays;
  std::size_t nics = 0;
  for (const DumpedHost& host : hosts) {
    file.release_addresses();
    Machine& machine = overlays.emplace_back(NcclReader(file).read(host.cpus)).machine;
    machine.host = host.hash;
    for (Gpu& gpu : machine.gpus) gpu.link_domain = domain;
    nics += machine.nics.size();
    if (nics > kMaxPciDevices) {
      file.refuse(host.cpus.front(), fmt::format("more NICs in all than the limit of {}", kMaxPciDevices));
    }
  }
  return overlays;
}

}  // namespace railyard
