#pragma once

#include <set>
#include <utility>
#include <vector>

#include "plan/paths/graph.hpp"

namespace railyard {

/// The physical paths of one machine. Unlike in NCCL, no decision rewrites them, so the order of decisions does not
/// matter.
class Paths {
 public:
  using Node = Graph::Node;

  /// `job_size` matters only to the Hyper-V override.
  explicit Paths(const Machine& machine, std::size_t job_size = 1);

  /// GPUs, NICs and ports are named by their indices in Machine::gpus, Machine::nics and Nic::ports.
  static Node gpu(std::size_t gpu) { return gpu; }
  Node nic(std::size_t nic) const { return graph_.nic(nic); }
  Node port(std::size_t nic, std::size_t port) const { return graph_.port(nic, port); }
  Node cpu(std::optional<int> numa) const { return graph_.cpu(numa); }
  Node cpu_above(Node node) const { return graph_.cpu_above(node); }
  std::optional<int> numa(Node node) const { return graph_.numa(node); }

  /// Symmetric in `a` and `b`.
  Path between(Node a, Node b) const;
  std::vector<Path> from(Node origin) const;

  /// Whether XGMI or NVLink joins two GPUs, through any number of GPUs and switches.
  bool are_linked(std::size_t a, std::size_t b) const { return hives_[a] == hives_[b]; }

  /// Whether the Hyper-V override takes this NIC to share a hidden switch with the GPU.
  bool is_overridden(std::size_t gpu, std::size_t nic) const { return overridden_.contains({gpu, nic}); }

 private:
  void follow_gpu_links(const Machine& machine);
  void override_for_hyper_v(const Machine& machine, std::size_t job_size);

  Graph graph_;
  std::vector<std::vector<Path>> from_gpu_;
  std::vector<std::size_t> hives_;  ///< For each GPU, an id that it shares with all that XGMI or NVLink joins it to.
  std::set<std::pair<std::size_t, std::size_t>> overridden_;
};

/// Joins two paths end to end. If they meet at a GPU, `relay` is that GPU.
Path splice(const Path& first, const Path& second, std::optional<int> relay = std::nullopt);

}  // namespace railyard
