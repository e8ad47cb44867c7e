#include <fmt/core.h>

#include "base/text.hpp"
#include "plan/job.hpp"
#include "tools/report/plan/plan_report.hpp"

namespace railyard {
namespace {

struct Device {
  std::string label;
  Paths::Node node;
  bool has_line = true;
};

std::string dump(const JobHost& host) {
  std::vector<Device> devices;
  devices.reserve(host.machine.gpus.size() + host.machine.numa.size() + host.table.ports.size());
  for (const Gpu& gpu : host.machine.gpus) devices.push_back({"GPU/" + to_string(gpu.bus), Paths::gpu(devices.size())});
  for (const NumaNode& node : host.machine.numa) {
    devices.push_back({fmt::format("CPU/{}", node.id), host.paths.cpu(node.id), false});
  }
  for (const NetPort& port : host.table.ports) {
    devices.push_back({"NET/" + printable(port_name(port)), host.paths.port(port.nic_index, port.port_index)});
  }

  std::string text = fmt::format("# {}: hops/GB per second/type\n", printable(host.name));
  for (const Device& from : devices) {
    if (!from.has_line) continue;
    const std::vector<Path> paths = host.paths.from(from.node);
    text += from.label + " :";
    for (const Device& to : devices) {
      const bool to_gpu = to.node < host.machine.gpus.size();
      const Path path = to_gpu ? host.paths.between(from.node, to.node) : paths[to.node];
      text += fmt::format(" {} ({}/{:g}/{})", to.label, path.hops, path.gbs, to_string(path.type));
    }
    text += '\n';
  }
  return text;
}

}  // namespace

std::string path_dump(const Plan& plan, std::optional<int> pe) {
  if (pe) return dump(*plan.job().pe(*pe).host);
  std::string text;
  for (const JobHost& host : plan.job().hosts) text += dump(host);
  return text;
}

}  // namespace railyard
