#include "tools/report/machine/labels.hpp"

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"

namespace railyard {

std::string describe(const std::optional<PcieLink>& link) {
  if (!link) return {};
  const std::string speed = link->gts > 0 ? fmt::format("{} GT/s", link->gts) : "";
  const std::string width = link->width > 0 ? fmt::format("x{}", link->width) : "";
  return std::string(trim(speed + ' ' + width));
}

std::string describe(const Cpu& cpu) {
  const std::string vendor = cpu.vendor == "amd" ? "AMD" : cpu.vendor == "intel" ? "Intel" : cpu.vendor;
  return cpu.name.empty() ? std::string(trim(vendor + ' ' + cpu.arch)) : cpu.name;
}

std::string describe_switch_link(const Machine& machine, const BusId& bridge) {
  const auto link = machine.switch_links.find(bridge);
  return link == machine.switch_links.end() ? "" : describe(link->second);
}

std::string host_bridge_name(const BusId& bridge) { return fmt::format("{:04x}:{:02x}", bridge.domain, bridge.bus); }

std::string network_name(const Nic& nic, const Port& port) {
  if (nic.api == NicApi::sockets) return "no RDMA";
  if (nic.provider == "efa") return "EFA";
  if (nic.provider == "cxi") return "Slingshot";
  if (nic.api == NicApi::fabric) return "libfabric " + nic.provider;
  if (!port.link) return {};
  return port.link == LinkLayer::infiniband ? "InfiniBand" : "RoCE";
}

std::string describe_speed(const Port& port) { return port.gbps ? fmt::format("{} Gb/s", *port.gbps) : ""; }

std::string_view link_name(GpuLinkType type) {
  return type == GpuLinkType::xgmi ? "XGMI" : type == GpuLinkType::c2c ? "C2C" : "NVLink";
}

std::string describe_links(const Gpu& gpu) {
  std::map<std::string, long long> counts;
  for (const GpuLink& link : gpu.links) {
    const char* end = link.to ? "GPUs" : link.to_cpu ? "the CPU" : "switches";
    if (link.hops == 1) counts[fmt::format("{} to {}", link_name(link.type), end)] += link.count;
  }
  std::string text;
  for (const auto& [kind, count] : counts) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, kind);
  if (!gpu.link_domain.empty()) text += ", in link domain " + gpu.link_domain;
  return text;
}

}  // namespace railyard
