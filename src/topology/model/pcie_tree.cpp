#include "topology/model/pcie_tree.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "topology/model/placement.hpp"

namespace railyard {
namespace {

using Kind = TreeNode::Kind;

TreeNode& child_of(TreeNode& parent, Kind kind, const BusId& bus) {
  const auto is_it = [&](const TreeNode& child) { return child.kind == kind && child.bus == bus; };
  const auto found = std::ranges::find_if(parent.children, is_it);
  return found != parent.children.end() ? *found : parent.children.emplace_back(TreeNode{.kind = kind, .bus = bus});
}

void sort_children(TreeNode& node) {
  std::ranges::sort(node.children, {},
                    [](const TreeNode& child) { return std::tuple(!child.bus, child.bus, child.kind, child.index); });
  for (TreeNode& child : node.children) sort_children(child);
}

struct Top {
  std::optional<int> numa;
  std::optional<BusId> host_bridge;
};

/// The NUMA node and host bridge of each top-level switch. A snapshot may give them for only some devices below it.
std::map<BusId, Top> tops_of_switches(const Machine& machine) {
  std::map<BusId, Top> tops;
  for_each_device(machine, [&](const auto& device) {
    if (device.bridges.empty()) return;
    Top& top = tops[device.bridges.front()];
    if (!top.numa) top.numa = device.numa;
    if (!top.host_bridge) top.host_bridge = device.host_bridge;
  });
  return tops;
}

}  // namespace

std::vector<TreeNode> pcie_tree(const Machine& machine) {
  std::vector<TreeNode> roots;
  roots.reserve(machine.numa.size() + 1);
  for (const NumaNode& node : machine.numa) roots.push_back({.numa = node.id});
  const std::map<BusId, Top> tops = tops_of_switches(machine);
  const auto hang = [&](const auto& device, Kind kind, std::size_t index) {
    const Top top = device.bridges.empty() ? Top{device.numa, device.host_bridge} : tops.at(device.bridges.front());
    const auto root = std::ranges::find(roots, top.numa, &TreeNode::numa);
    TreeNode* parent = root != roots.end() ? &*root : &roots.emplace_back(TreeNode{.numa = top.numa});
    if (top.host_bridge) parent = &child_of(*parent, Kind::host_bridge, *top.host_bridge);
    for (const BusId& bridge : device.bridges) parent = &child_of(*parent, Kind::pcie_switch, bridge);
    parent->children.push_back({.kind = kind, .bus = device.bus, .index = index});
  };
  for (std::size_t i = 0; i < machine.gpus.size(); ++i) hang(machine.gpus[i], Kind::gpu, i);
  for (std::size_t i = 0; i < machine.nics.size(); ++i) hang(machine.nics[i], Kind::nic, i);
  for (TreeNode& root : roots) sort_children(root);
  return roots;
}

}  // namespace railyard
