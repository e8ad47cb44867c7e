#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "plan/paths/paths.hpp"
#include "plan/rails/ports.hpp"

namespace railyard {

/// The smallest part of the machine that holds both a consumer and a port, nearest first.
enum class Tier { pcie_switch, numa_node, machine };

/// How far a port is from a consumer.
struct Locality {
  Tier tier = Tier::machine;
  int numa_distance = 0;
  bool other_host_bridge = true;
  Path path;

  auto distance() const { return std::tuple(tier, numa_distance, other_host_bridge, path.hops); }
};

/// What needs rails: a GPU, or a PE that has none.
struct RailConsumer {
  std::optional<int> numa;
  std::vector<Locality> locality;   ///< Of each port of the machine.
  std::vector<std::size_t> mapped;  ///< Its rails, if RAILYARD_NIC_MAP names them.
};

RailConsumer gpu_consumer(const Machine& machine, const Paths& paths, const PortTable& table, std::size_t gpu);
RailConsumer cpu_consumer(const Machine& machine, const Paths& paths, const PortTable& table, std::optional<int> numa);

}  // namespace railyard
