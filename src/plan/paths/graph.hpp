#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "base/path_type.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

/// The physical path between two devices of a machine.
struct Path {
  PathType type = PathType::DIS;
  int hops = 0;
  double gbs = 0;            ///< Its narrowest link, in GB/s.
  std::optional<int> relay;  ///< The GPU in the middle of an NVB or PXN path, by its index in Machine::gpus.

  bool operator==(const Path&) const = default;
};

/// A machine's devices and the links between them. GPU i is node i.
class Graph {
 public:
  using Node = std::size_t;

  explicit Graph(const Machine& machine);

  /// `nic` and `port` are indices in Machine::nics and Nic::ports.
  Node nic(std::size_t nic) const { return nics_.at(nic); }
  Node port(std::size_t nic, std::size_t port) const { return nics_.at(nic) + 1 + port; }

  /// Devices whose NUMA node is unknown hang from a CPU of their own, unless the machine has just one node.
  Node cpu(std::optional<int> numa) const;

  /// The CPU at the top of a node's PCIe tree, and that CPU's NUMA node.
  Node cpu_above(Node node) const { return vertices_[node].cpu; }
  std::optional<int> numa(Node node) const { return vertices_[cpu_above(node)].numa; }

  /// The path to every node: fewest hops, then widest, then the best type.
  std::vector<Path> search(Node origin) const;

 private:
  enum class Kind { gpu, pcie_switch, link_switch, cpu, nic, port };

  struct Edge {
    Node to;
    PathType type;
    double gbs;
  };

  struct Vertex {
    Kind kind;
    Node cpu = 0;
    std::optional<int> numa;
    std::vector<Edge> edges;
  };

  Node add(Kind kind, Node cpu);
  void join(Node a, Node b, PathType type, double gbs);
  void add_cpus(const Machine& machine);
  void add_pcie_trees(const Machine& machine);
  void add_gpu_links(const Machine& machine);

  std::vector<Vertex> vertices_;
  std::vector<Node> nics_;
  std::map<std::optional<int>, Node> cpus_;
  double cpu_gbs_;
};

}  // namespace railyard
