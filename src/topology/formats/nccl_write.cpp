#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "topology/formats/made_up_addresses.hpp"
#include "topology/formats/nccl_xml.hpp"
#include "topology/model/coherent_gpus.hpp"
#include "topology/model/pcie_tree.hpp"

namespace railyard {
namespace {

using pugi::xml_node;

constexpr PcieLink kFastestLink{64, 16};
constexpr int kNominalC2cMegabytesPerSecond = 45000;  // Of one link.

/// A port as NCCL is to see it.
struct Net {
  std::optional<double> gbps;
  std::optional<PcieLink> link;
};

using Nets = std::map<std::pair<const Nic*, int>, Net>;

/// 5 GT/s is followed by 8, which carries twice as much thanks to its coding.
double next_generation(double gts) { return gts == 5 ? 8 : 2 * gts; }
double capacity(const PcieLink& link) { return link.width * (link.gts < 8 ? link.gts * 0.8 : link.gts); }

/// A link `factor` times as fast, first by generation and then by lanes, but no faster than the GPU's.
PcieLink scaled(PcieLink link, double factor, const PcieLink& gpu) {
  for (; factor >= 2 && link.gts < gpu.gts; factor /= 2) link.gts = next_generation(link.gts);
  if (factor > 1 && link.width * factor > gpu.width && link.gts < gpu.gts) {
    link.gts = next_generation(link.gts);
    factor /= 2;
  }
  link.width = std::min(static_cast<int>(link.width * factor), std::max(link.width, gpu.width));
  return link;
}

Nets working_ports(const Machine& machine) {
  Nets nets;
  for (const Nic& nic : machine.nics) {
    for (const Port& port : nic.ports) {
      if (nic.usable && port.active) nets[{&nic, port.number}] = {port.gbps, nic.pcie};
    }
  }
  return nets;
}

Nets merge_groups(const Machine& machine, const std::vector<RailGroup>& groups) {
  Nets nets = working_ports(machine);
  std::set<const Net*> leaders;
  for (const RailGroup& group : groups) {
    Net* leader = nullptr;
    std::map<std::optional<BusId>, double> cards;  // A card's functions share its link.
    for (const RailGroup::Member& member : group.members) {
      const Nic* nic = find_nic(machine, member.nic);
      const auto net = nets.find({nic, member.port});
      if (net == nets.end() || leaders.contains(&net->second)) continue;
      if (nic->bus && is_known(nic->pcie))
        cards[BusId{nic->bus->domain, nic->bus->bus, nic->bus->device}] = capacity(*nic->pcie);
      if (leader == nullptr) {
        leaders.insert(leader = &net->second);
        continue;
      }
      if (leader->gbps) *leader->gbps += net->second.gbps.value_or(0);
      nets.erase(net);
    }
    if (leader == nullptr || cards.size() < 2 || !is_known(leader->link)) continue;
    double total = 0;
    for (const auto& [card, each] : cards) total += each;
    const Gpu* gpu = find_gpu(machine, group.gpu);
    const PcieLink limit = gpu != nullptr && is_known(gpu->pcie) ? *gpu->pcie : kFastestLink;
    leader->link = scaled(*leader->link, total / capacity(*leader->link), limit);
  }
  return nets;
}

void put(xml_node element, const char* name, std::string_view value) {
  if (!value.empty()) element.append_attribute(name) = printable(value).c_str();
}

std::string mask_of(const CpuSet& cpus) {
  if (cpus.empty()) return {};
  std::vector<std::uint32_t> words(cpus.back() / 32 + 1);
  for (const int cpu : cpus) words[words.size() - 1 - cpu / 32] |= 1U << cpu % 32;
  return fmt::format("{:08x}", fmt::join(words, ","));
}

xml_node add_cpu(xml_node system, const Machine& machine, std::optional<int> numa) {
  static const std::map<std::string, std::string> kVendors{
      {"amd", "AuthenticAMD"}, {"intel", "GenuineIntel"}, {"zhaoxin", "CentaurHauls"}, {"hygon", "HygonGenuine"}};
  const Cpu& cpu = machine.cpu;
  xml_node element = system.append_child("cpu");
  element.append_attribute("numaid") = numa.value_or(-1);
  if (const NumaNode* node = find_numa_node(machine, numa.value_or(-1))) put(element, "affinity", mask_of(node->cpus));
  put(element, "arch", cpu.arch == "aarch64" ? "arm64" : cpu.arch);
  put(element, "vendor", kVendors.contains(cpu.vendor) ? kVendors.at(cpu.vendor) : cpu.vendor);
  if (cpu.family)
    element.append_attribute("familyid") = *cpu.family > 15 ? 15 + 16LL * (*cpu.family - 15) : *cpu.family;
  if (cpu.model) element.append_attribute("modelid") = *cpu.model;
  return element;
}

xml_node add_pci(xml_node parent, const BusId& bus, const char* kind, const std::optional<PcieLink>& link) {
  xml_node pci = parent.append_child("pci");
  put(pci, "busid", to_string(bus));
  put(pci, "class", kind);
  // Use the kernel's exact spelling: NCCL reads any other spelling of 64 GT/s as 8 GT/s.
  if (link && link->gts > 0) put(pci, "link_speed", fmt::format("{:.1f} GT/s PCIe", link->gts));
  if (link && link->width > 0) pci.append_attribute("link_width") = link->width;
  return pci;
}

const char* class_of(const Gpu& gpu) { return gpu.vendor == GpuVendor::amd ? "0x038000" : "0x030200"; }

// NCCL requires `bw`, which is that of one link.
void add_c2c_element(xml_node gpu, const GpuLink& link) {
  xml_node element = gpu.append_child("c2c");
  const auto total = link.megabytes_per_second;
  element.append_attribute("bw") = total ? *total / std::max(link.count, 1) : kNominalC2cMegabytesPerSecond;
  element.append_attribute("count") = link.count;
}

void add_gpu(xml_node parent, const Gpu& gpu) {
  xml_node pci = add_pci(parent, gpu.bus, class_of(gpu), gpu.pcie);
  if (gpu.integrated && gpu.arch.starts_with("gfx94")) {
    put(pci, "vendor", fmt::format("{:#x}", kMi300aIdentity.vendor));
    put(pci, "device", fmt::format("{:#x}", kMi300aIdentity.device));
  }
  if (gpu.arch.empty() && gpu.links.empty() && gpu.gdr) return;
  xml_node element = pci.append_child("gpu");  // NCCL adds dev and rank, which depend on the job.
  if (const auto sm = compute_capability(gpu)) element.append_attribute("sm") = *sm;
  if (gpu.arch.starts_with("gfx")) put(element, "gcn", gpu.arch);
  if (!gpu.gdr) element.append_attribute("gdr") = 0;
  for (const GpuLink& link : gpu.links) {
    if (link.hops > 1) continue;
    if (is_c2c(gpu, link)) {
      add_c2c_element(element, link);
      continue;
    }
    const auto target = link.to ? link.to : link.switch_bus;
    xml_node entry = element.append_child(link.type == GpuLinkType::xgmi ? "xgmi" : "nvlink");
    put(entry, "target", target ? to_string(*target) : "fffffff:ffff:ff");  // NCCL's mark for a hidden device
    entry.append_attribute("count") = link.count;
    put(entry, "tclass", link.to ? class_of(gpu) : link.to_cpu ? "0x068001" : "0x068000");
  }
}

void add_nic(xml_node parent, xml_node cpu, const Nic& nic, const Nets& nets) {
  for (const Port& port : nic.ports) {
    const auto net = nets.find({&nic, port.number});
    if (net == nets.end()) continue;
    xml_node holder = cpu;
    if (nic.bus) {
      holder = parent.find_child_by_attribute("pci", "busid", to_string(*nic.bus).c_str());
      const char* kind = port.link == LinkLayer::infiniband ? "0x020700" : "0x020000";
      if (!holder) holder = add_pci(parent, *nic.bus, kind, net->second.link);
    }
    xml_node card = nic.bus && holder.child("nic") ? holder.child("nic") : holder.append_child("nic");
    xml_node element = card.append_child("net");
    put(element, "name", nic.name);
    if (net->second.gbps) element.append_attribute("speed") = std::llround(*net->second.gbps * 1000);
    element.append_attribute("port") = nic.api == NicApi::sockets ? 0 : port.number;
    if (!nic.gdr) element.append_attribute("gdr") = 0;
  }
}

void add_children(xml_node parent, xml_node cpu, const TreeNode& node, const Machine& machine, const Nets& nets) {
  for (const TreeNode& child : node.children) {
    if (child.kind == TreeNode::Kind::gpu) {
      add_gpu(parent, machine.gpus[child.index]);
    } else if (child.kind == TreeNode::Kind::nic) {
      add_nic(parent, cpu, machine.nics[child.index], nets);
    } else if (child.kind == TreeNode::Kind::host_bridge) {
      add_children(parent, cpu, child, machine, nets);
    } else {
      const auto link = machine.switch_links.find(*child.bus);
      const bool has_link = link != machine.switch_links.end();
      const xml_node pci = add_pci(parent, *child.bus, "0x060400", has_link ? link->second : PcieLink{});
      add_children(pci, cpu, child, machine, nets);
      if (!pci.first_child()) parent.remove_child(pci);
    }
  }
}

}  // namespace

std::string write_nccl_xml(const Machine& machine, const std::vector<RailGroup>& groups) {
  if (has_made_up_addresses(machine)) {
    fail(ErrorKind::usage,
         "{} comes from a matrix, so its PCI addresses are made up, and NCCL would match them with no device; run "
         "`railyard topo --format nccl` on the machine itself",
         machine.host);
  }
  const Nets nets = merge_groups(machine, groups);
  pugi::xml_document document;
  xml_node system = document.append_child("system");
  system.append_attribute("version") = 1;
  for (const TreeNode& root : pcie_tree(machine)) {
    const xml_node cpu = add_cpu(system, machine, root.numa);
    add_children(cpu, cpu, root, machine, nets);
  }
  if (!system.first_child()) add_cpu(system, machine, std::nullopt);
  std::ostringstream text;
  document.save(text, "  ", pugi::format_indent | pugi::format_no_declaration);
  return text.str();
}

}  // namespace railyard
