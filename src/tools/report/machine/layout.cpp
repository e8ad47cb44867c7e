#include "tools/report/machine/layout.hpp"

#include <algorithm>

namespace railyard {
namespace {

using Kind = TreeNode::Kind;

constexpr double kGap = 8;
constexpr double kNodeGap = 14;
constexpr double kPadding = 8;
constexpr double kTitleHeight = 20;
constexpr double kRailBand = 56;
constexpr double kNarrowestFrame = 104;
constexpr Box kGpu{.width = 104, .height = 62};
constexpr Box kNic{.width = 104, .height = 48};
constexpr Box kUprightNic{.width = 24, .height = 92};
constexpr std::size_t kMostWideNics = 10;

void simplify(TreeNode& node) {
  std::vector<TreeNode> children;
  for (TreeNode& child : node.children) {
    simplify(child);
    const auto is_same_card = [&](const TreeNode& other) { return other.bus == child.children.front().bus; };
    const bool wraps_one = !child.is_device() && std::ranges::all_of(child.children, is_same_card);
    const bool wraps_all = child.kind == Kind::host_bridge && node.children.size() == 1;
    if (wraps_one || wraps_all) {
      std::ranges::move(child.children, std::back_inserter(children));
    } else {
      children.push_back(std::move(child));
    }
  }
  node.children = std::move(children);
}

int levels_of(const TreeNode& node) {
  int deepest = 0;
  for (const TreeNode& child : node.children) deepest = std::max(deepest, levels_of(child));
  return node.is_device() ? 0 : deepest + 1;
}

class Placer {
 public:
  Placer(const Machine& machine, double top, int levels) : top_(top), levels_(levels) {
    layout.upright_nics = machine.nics.size() > std::max(kMostWideNics, machine.gpus.size());
    layout.gpus.resize(machine.gpus.size());
    layout.nics.resize(machine.nics.size());
    nic_ = layout.upright_nics ? kUprightNic : kNic;
    nic_.y = top + levels * kTitleHeight + 4;
    gpu_.y = machine.nics.empty() ? nic_.y : nic_.bottom() + kRailBand;
    rows_bottom_ = machine.gpus.empty() ? nic_.bottom() : gpu_.bottom();
    layout.bottom = rows_bottom_ + levels * kPadding;
  }

  /// Returns the frame's right edge.
  double place(const TreeNode& node, double left, int level) {
    const std::size_t frame = layout.frames.size();
    layout.frames.push_back({node.kind, node.numa, node.bus});
    double x = left + kPadding;
    const double gpus = row_width(node, Kind::gpu, gpu_);
    const double nics = row_width(node, Kind::nic, nic_);
    const bool has_frames = std::ranges::any_of(node.children, [](const TreeNode& c) { return !c.is_device(); });
    const double own = std::max({gpus, nics, has_frames ? 0 : kNarrowestFrame});
    place_row(node, Kind::gpu, gpu_, x + (own - gpus) / 2, layout.gpus);
    place_row(node, Kind::nic, nic_, x + (own - nics) / 2, layout.nics);
    if (own > 0) x += own + kGap;
    for (const TreeNode& child : node.children) {
      if (!child.is_device()) x = place(child, x, level + 1) + kGap;
    }
    const double y = top_ + level * kTitleHeight;
    layout.frames[frame].box = {left, y, x - kGap + kPadding - left, rows_bottom_ + (levels_ - level) * kPadding - y};
    return layout.frames[frame].box.right();
  }

  Layout layout;

 private:
  static double gap_after(const Box& box) { return box.width < kNic.width ? kGap / 2 : kGap; }

  static double row_width(const TreeNode& node, Kind kind, const Box& box) {
    const auto count = static_cast<double>(std::ranges::count(node.children, kind, &TreeNode::kind));
    return std::max(0.0, count * (box.width + gap_after(box)) - gap_after(box));
  }

  static void place_row(const TreeNode& node, Kind kind, Box box, double left, std::vector<Box>& boxes) {
    box.x = left;
    for (const TreeNode& child : node.children) {
      if (child.kind != kind) continue;
      boxes[child.index] = box;
      box.x += box.width + gap_after(box);
    }
  }

  double top_;
  int levels_;
  Box gpu_ = kGpu;
  Box nic_;
  double rows_bottom_ = 0;
};

}  // namespace

Layout lay_out(const Machine& machine, double left, double top) {
  std::vector<TreeNode> roots = pcie_tree(machine);
  if (!machine.gpus.empty() || !machine.nics.empty()) {
    std::erase_if(roots, [](const TreeNode& root) { return root.children.empty(); });
  }
  int levels = 1;
  for (TreeNode& root : roots) {
    simplify(root);
    levels = std::max(levels, levels_of(root));
  }
  Placer placer(machine, top, levels);
  double right = left;
  for (const TreeNode& root : roots) right = placer.place(root, right + (&root == &roots.front() ? 0 : kNodeGap), 0);
  placer.layout.right = right;
  return std::move(placer.layout);
}

}  // namespace railyard
