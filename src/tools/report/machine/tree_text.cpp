#include <fmt/core.h>

#include "base/text.hpp"
#include "tools/report/machine/labels.hpp"
#include "tools/report/machine/machine_report.hpp"
#include "topology/model/pcie_tree.hpp"

namespace railyard {
namespace {

std::string label_of(const TreeNode& node, const Machine& machine) {
  const auto with_link = [](const std::string& label, const std::string& link) {
    return link.empty() ? label : label + "  " + link;
  };
  switch (node.kind) {
    case TreeNode::Kind::numa_node: return node.numa ? fmt::format("NUMA {}", *node.numa) : "NUMA unknown";
    case TreeNode::Kind::host_bridge: return host_bridge_name(*node.bus) + " (host bridge)";
    case TreeNode::Kind::pcie_switch:
      return with_link(to_string(*node.bus) + " (switch)", describe_switch_link(machine, *node.bus));
    case TreeNode::Kind::gpu:
      return with_link(fmt::format("{} (GPU {})", to_string(*node.bus), node.index),
                       describe(machine.gpus[node.index].pcie));
    case TreeNode::Kind::nic: break;
  }
  const Nic& nic = machine.nics[node.index];
  return with_link(fmt::format("{} (NIC {})", node.bus ? to_string(*node.bus) : "no address", printable(nic.name)),
                   describe(nic.pcie));
}

void print_children(std::string& text, const TreeNode& node, const Machine& machine, const std::string& indent) {
  for (const TreeNode& child : node.children) {
    const bool is_last = &child == &node.children.back();
    text += fmt::format("{}{}{}\n", indent, is_last ? "└── " : "├── ", label_of(child, machine));
    print_children(text, child, machine, indent + (is_last ? "    " : "│   "));
  }
}

}  // namespace

std::string pcie_tree_as_text(const Machine& machine) {
  std::string text;
  for (const TreeNode& root : pcie_tree(machine)) {
    if (root.children.empty()) continue;
    text += label_of(root, machine) + '\n';
    print_children(text, root, machine, "");
  }
  return text;
}

}  // namespace railyard
