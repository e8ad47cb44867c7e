#include "plan/paths/access.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace railyard {
namespace {

bool either_refuses(const Gpu& a, const Gpu& b) {
  return std::ranges::count(a.no_peer_access, b.bus) + std::ranges::count(b.no_peer_access, a.bus) > 0;
}

std::string p2p_level_source(const Cpu& cpu, const Settings& settings) {
  if (settings.p2p_disable) return "RAILYARD_P2P_DISABLE";
  if (settings.p2p_level) return "RAILYARD_P2P_LEVEL";
  return fmt::format("the default for {} CPUs", !cpu.vendor.empty() ? cpu.vendor
                                                : !cpu.arch.empty() ? cpu.arch
                                                                    : "unknown");
}

// Rome passes GDR traffic between neighbouring root ports at full speed.
bool are_neighbours_on_rome(const Machine& machine, const Paths& paths, std::size_t gpu, std::size_t nic) {
  const Cpu& cpu = machine.cpu;
  const Gpu& device = machine.gpus[gpu];
  const Nic& card = machine.nics[nic];
  if (cpu.vendor != "amd" || cpu.family != 23 || cpu.model != 49 || !card.bus) return false;
  const bool both_two_hops_away = device.bridges.size() == 1 && card.bridges.empty();
  return both_two_hops_away && paths.cpu_above(Paths::gpu(gpu)) == paths.cpu_above(paths.nic(nic)) &&
         device.bus.bus >> 4 == card.bus->bus >> 4;
}

// Most CPUs are slow to pass PCIe traffic between two devices. To a coherent GPU, a NIC writes as it does to host
// memory.
PathType default_gdr_level(const Machine& machine, const Paths& paths, std::size_t gpu, std::size_t nic) {
  if (machine.gpus[gpu].integrated) return PathType::SYS;  // its memory is the host's
  // Every Grace has NICs of its own, so one that the source does not place is taken to be near.
  if (!machine.nics[nic].numa && has_c2c(machine.gpus[gpu])) return PathType::SYS;
  const bool through_cpu = has_c2c(machine.gpus[gpu]) || are_neighbours_on_rome(machine, paths, gpu, nic);
  return through_cpu ? PathType::PHB : PathType::PXB;
}

// Such a NIC may write over PCIe, while completions and the host's flags come over C2C and overtake that.
bool splits_data_from_flags(const Gpu& gpu, PathType to_nic) { return has_c2c(gpu) && to_nic <= PathType::PXB; }

}  // namespace

PathType p2p_level(const Cpu& cpu, const Settings& settings) {
  if (settings.p2p_disable) return PathType::LOC;
  const bool slow_through_cpu = cpu.arch == "aarch64" || cpu.vendor == "intel" || cpu.vendor == "zhaoxin";
  return settings.p2p_level.value_or(slow_through_cpu ? PathType::PXB : PathType::SYS);
}

bool allows_p2p(const Machine& machine, const Paths& paths, std::size_t a, std::size_t b, const Settings& settings) {
  return paths.between(Paths::gpu(a), Paths::gpu(b)).type <= p2p_level(machine.cpu, settings) &&
         !either_refuses(machine.gpus[a], machine.gpus[b]);
}

Verdict judge_p2p(const Machine& machine, const Paths& paths, std::size_t a, std::size_t b, const Settings& settings) {
  if (a == b) return {true, "both use one GPU"};
  if (either_refuses(machine.gpus[a], machine.gpus[b])) {
    return {false, "the driver will not map one GPU into the other"};
  }
  const PathType type = paths.between(Paths::gpu(a), Paths::gpu(b)).type;
  const PathType level = p2p_level(machine.cpu, settings);
  Verdict verdict{type <= level, fmt::format("their path, {}, is {} the P2P level {} ({})", to_string(type),
                                             type <= level ? "within" : "beyond", to_string(level),
                                             p2p_level_source(machine.cpu, settings))};
  if (!verdict.allowed) {
    verdict.remedy =
        settings.p2p_disable ? "RAILYARD_P2P_DISABLE=0" : fmt::format("RAILYARD_P2P_LEVEL={}", to_string(type));
  }
  return verdict;
}

Verdict judge_link_domain(const Gpu& a, const Gpu& b, const Settings& settings) {
  if (!share_link_domain(a, b)) {
    if (a.link_domain.empty() && b.link_domain.empty()) return {false, "they are on different machines"};
    if (a.link_domain == b.link_domain) {
      return {false, "they are on different machines, and one GPU has no link to the switches of their link domain"};
    }
    return {false, "they are on different machines, and their GPUs are not in one link domain"};
  }
  if (settings.p2p_disable) return {false, "RAILYARD_P2P_DISABLE is set", "RAILYARD_P2P_DISABLE=0"};
  if (settings.p2p_level == PathType::LOC) {
    return {false, "their path, NVL, is beyond the P2P level LOC (RAILYARD_P2P_LEVEL)", "RAILYARD_P2P_LEVEL=NVL"};
  }
  return {true, fmt::format("their machines' GPUs share the switches of link domain {}", a.link_domain)};
}

Verdict judge_gdr(const Machine& machine, const Paths& paths, std::size_t gpu, std::size_t nic, std::size_t port,
                  const Settings& settings) {
  constexpr int kGb10 = 121;  // DGX Spark's GPU has C2C, but no GPUDirect RDMA
  if (!machine.gpus[gpu].gdr || compute_capability(machine.gpus[gpu]) == kGb10)
    return {false, "the GPU does not support it"};
  // A software NIC (Soft-RoCE) can reach any memory that the CPU can, so try GDR if the user has set a GDR level.
  const bool try_anyway = !machine.nics[nic].bus && settings.gdr_level;
  if (!machine.nics[nic].gdr && !try_anyway) return {false, "the NIC does not support it"};
  const PathType type = paths.between(Paths::gpu(gpu), paths.port(nic, port)).type;
  const PathType level = settings.gdr_level.value_or(default_gdr_level(machine, paths, gpu, nic));
  if (type <= level) return {true};
  return {false, fmt::format("{} is beyond the GDR level {}", to_string(type), to_string(level)),
          fmt::format("RAILYARD_NET_GDR_LEVEL={}", to_string(type))};
}

bool favours_gdr_reads(const Machine& machine, const Paths& paths, std::size_t gpu, const Settings& settings) {
  if (settings.gdr_read) return *settings.gdr_read;
  for (std::size_t other = 0; other < machine.gpus.size(); ++other) {
    if (paths.between(Paths::gpu(gpu), Paths::gpu(other)).type == PathType::NVL) return true;
  }
  return machine.gpus.size() == 1 || has_c2c(machine.gpus[gpu]) || machine.gpus[gpu].integrated;
}

bool needs_flush(const Gpu& gpu, PathType to_nic, std::optional<bool> driver_orders_writes, const Settings& settings) {
  if (settings.force_flush) return needs_flush_of_completions(gpu, to_nic, settings);
  return splits_data_from_flags(gpu, to_nic) || !driver_orders_writes.value_or(orders_rdma_writes(gpu));
}

bool needs_flush_of_completions(const Gpu& gpu, PathType to_nic, const Settings& settings) {
  return compute_capability(gpu).value_or(0) < 90 || splits_data_from_flags(gpu, to_nic) ||
         settings.force_flush.value_or(true);
}

}  // namespace railyard
