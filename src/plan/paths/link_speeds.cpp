#include "plan/paths/link_speeds.hpp"

#include <algorithm>

namespace railyard {
namespace {

constexpr int kSkylake = 0x55;
constexpr int kSapphireRapids = 0x8f;
constexpr int kEmeraldRapids = 0xcf;
constexpr int kYongfeng = 0x5b;

double nvlink_gbs(int capability) {
  if (capability >= 100) return 40.1;
  if (capability >= 90) return 20.6;
  if (capability == 86) return 12;
  return capability >= 70 ? 20 : 18;
}

}  // namespace

double pcie_gbs(const std::optional<PcieLink>& link) {
  const double gts = link && link->gts > 0 ? link->gts : 8;
  const int lanes = link && link->width > 0 ? link->width : 16;
  // Below 8 GT/s, PCIe uses 8b/10b encoding.
  return lanes * (gts < 8 ? gts * 3 / 40 : gts * 3 / 32);
}

std::optional<double> nic_link_gbs(const Nic& nic) {
  if (!nic.pcie || nic.pcie->gts <= 0) return std::nullopt;
  return pcie_gbs(nic.pcie);
}

double port_gbs(const Nic& nic, const Port& port) {
  const std::optional<double> link = nic_link_gbs(nic);
  if (!port.gbps) return link.value_or(kUnknownWireGbs);
  return std::min(*port.gbps / 8, link.value_or(kLocalGbs));
}

double gpu_link_gbs(const Gpu& gpu, GpuLinkType type) {
  if (type == GpuLinkType::nvlink) return nvlink_gbs(compute_capability(gpu).value_or(80));
  if (is_gfx94x(gpu)) return 48;
  return gpu.arch.starts_with("gfx90a") ? 36 : 24;
}

double switch_links_gbs(const Gpu& gpu) {
  double gbs = 0;
  for (const GpuLink& link : gpu.links) gbs += !link.to && !link.to_cpu ? link.count * gpu_link_gbs(gpu, link.type) : 0;
  return gbs;
}

double c2c_gbs(const GpuLink& link) {
  return link.megabytes_per_second ? *link.megabytes_per_second / 1e3 : 45.0 * link.count;
}

double cpu_link_gbs(const Cpu& cpu) {
  const int model = cpu.model.value_or(0);
  if (cpu.arch.starts_with("ppc")) return 32;
  if (cpu.vendor == "amd") return 16;
  if (cpu.vendor == "zhaoxin" && cpu.family == 7 && model == kYongfeng) return 9;
  if (cpu.vendor == "intel" && model >= kSkylake) {
    return model >= kEmeraldRapids ? 40 : model >= kSapphireRapids ? 22 : 10;
  }
  return 6;
}

}  // namespace railyard
