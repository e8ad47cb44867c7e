#pragma once

#include <string>
#include <vector>

#include "topology/model/machine.hpp"
#include "topology/model/pcie_tree.hpp"

namespace railyard {

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double centre() const { return x + width / 2; }
  double right() const { return x + width; }
  double bottom() const { return y + height; }
};

/// A NUMA node, host bridge or switch, drawn around what it holds.
struct Frame {
  TreeNode::Kind kind = TreeNode::Kind::numa_node;
  std::optional<int> numa;
  std::optional<BusId> bus;
  Box box;
};

/// All NICs lie in one row and all GPUs in a row below it, so the rails run through the band between the two and
/// the GPUs' own links below both.
struct Layout {
  std::vector<Frame> frames;  ///< Each before those inside it.
  std::vector<Box> gpus;      ///< In the order of Machine::gpus.
  std::vector<Box> nics;
  bool upright_nics = false;  ///< Narrow and tall, where there are many.
  double right = 0;
  double bottom = 0;
};

/// Frames that would show nothing are left out: those around one device, or around all that their parent holds.
Layout lay_out(const Machine& machine, double left, double top);

}  // namespace railyard
