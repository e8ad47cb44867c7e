#include "plan/advice/gpu_warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "plan/paths/access.hpp"

namespace railyard {
namespace {

GpuWarning describe_lost_links(const LostLinks& lost) {
  const bool xgmi = std::ranges::count(lost.sibling->links, GpuLinkType::xgmi, &GpuLink::type) > 0;
  const long count = count_peer_links(*lost.gpu);
  const std::string_view noun = xgmi ? "XGMI link" : "NVLink";
  return {"gpu-links-lost",
          fmt::format("GPU {} has {}, where the like GPU {}{}{} has {}", to_string(lost.gpu->bus),
                      count == 0 ? fmt::format("no {}", noun) : counted(count, noun), to_string(lost.sibling->bus),
                      lost.sibling_host.empty() ? "" : " on ", lost.sibling_host, count_peer_links(*lost.sibling)),
          fmt::format("look at `{}` and the kernel's log, then reset the GPU, or reseat it or its bridge",
                      xgmi ? "amd-smi xgmi" : "nvidia-smi nvlink --status")};
}

void add_gpu_faults(const Job& job, const JobHost& host, const BestLinkedGpus& best,
                    std::vector<GpuWarning>& warnings) {
  const auto add = [&](const Gpu& gpu, GpuWarning warning) {
    for (const int pe : host.pes) {
      if (job.pe(pe).place.gpu == gpu.bus) warning.pes.push_back(pe);
    }
    if (!warning.pes.empty()) warnings.push_back(std::move(warning));
  };
  for (const LostLinks& lost : find_lost_links(host.machine, best)) add(*lost.gpu, describe_lost_links(lost));
  for (const Gpu& gpu : host.machine.gpus) {
    if (gpu.lost) {
      add(gpu,
          {"gpu-lost", fmt::format("GPU {} has fallen off the bus", to_string(gpu.bus)),
           "look for Xid 79 in the kernel's log, then power the machine off and on; if it recurs, reseat the GPU"});
    } else if (const Gpu* sibling = sibling_with_domain(gpu, host.machine)) {
      add(gpu,
          {"link-domain-missing",
           fmt::format("GPU {} has links to a switch but is in no link domain, where the like GPU {} is in one, so "
                       "it reaches other machines by the network",
                       to_string(gpu.bus), to_string(sibling->bus)),
           "look at \"Fabric\" in `nvidia-smi -q` and at the fabric manager's log, then reset the GPU"});
    }
  }
}

std::vector<std::size_t> borrowed_ports(const Job& job, int pe, const PortsInUse& in_use) {
  std::vector<std::size_t> ports;
  for (std::size_t port = 0; !in_use.empty() && port < in_use[pe].size(); ++port) {
    if (in_use[pe][port] && std::ranges::count(job.pe(pe).rails, port) == 0) ports.push_back(port);
  }
  return ports;
}

// The rails of a machine that lack GDR for one reason. The farthest stands for all, since its remedy covers the others.
struct StagedRails {
  std::set<int> pes;
  std::set<std::size_t> gpus;
  PathType path = PathType::LOC;
  std::size_t gpu = 0;
  const NetPort* port = nullptr;
  Verdict verdict;
};

std::string gdr_remedy(const JobHost& host, const StagedRails& staged, bool borrowed, const Settings& settings) {
  if (!staged.verdict.remedy.empty()) {
    return settings.gdr_level
               ? fmt::format("if that level is not meant, set {}", staged.verdict.remedy)
               : fmt::format("set {} if the CPU carries traffic between devices well, or {}", staged.verdict.remedy,
                             borrowed ? "send between machines only from a GPU to one on the same rail"
                                      : "give each GPU a NIC on its PCIe switch");
  }
  Settings any_level = settings;
  any_level.gdr_level = PathType::SYS;
  if (judge_gdr(host.machine, host.paths, staged.gpu, staged.port->nic_index, staged.port->port_index, any_level)
          .allowed)
    return "set RAILYARD_NET_GDR_LEVEL=SYS to try it anyway";
  return "RAILYARD_NET_GDR_LEVEL cannot change that; if the hardware has it, install drivers with dma-buf or peer "
         "memory";
}

// A level that the user has set gets the warning too: it is often left over from another machine or another library.
// With `in_use`, it looks at the ports that the PEs borrow, in place of their rails.
void add_staged_rails(const Job& job, const JobHost& host, const PortsInUse* in_use,
                      std::vector<GpuWarning>& warnings) {
  const bool borrowed = in_use != nullptr;
  std::map<std::string, StagedRails> by_cause;
  std::set<std::size_t> gpus;
  for (const int number : host.pes) {
    const JobPe& pe = job.pe(number);
    if (!pe.gpu) continue;
    gpus.insert(*pe.gpu);
    for (const std::size_t rail : borrowed ? borrowed_ports(job, number, *in_use) : pe.rails) {
      const NetPort& port = host.port(rail);
      Verdict verdict = judge_gdr(host.machine, host.paths, *pe.gpu, port.nic_index, port.port_index, job.settings);
      if (verdict.allowed) continue;
      if (borrowed && !host.machine.gpus[*pe.gpu].gdr) continue;  // Its rails have said so.
      StagedRails& staged = by_cause[verdict.remedy.empty() ? verdict.why : ""];
      staged.pes.insert(number);
      staged.gpus.insert(*pe.gpu);
      const PathType path = pe.consumer().locality[rail].path.type;
      if (staged.port != nullptr && path <= staged.path) continue;
      staged.path = path;
      staged.gpu = *pe.gpu;
      staged.port = &port;
      staged.verdict = std::move(verdict);
    }
  }
  for (const auto& [cause, staged] : by_cause) {
    const std::string scope = borrowed ? "on routes that borrow a NIC"
                                       : fmt::format("for {} of {}", staged.gpus.size(), counted(gpus.size(), "GPU"));
    warnings.push_back(
        {"gdr-off",
         fmt::format("GPUDirect RDMA is off {}, so data passes through host memory, unless a relay takes it: for GPU "
                     "{} and {}, {}",
                     scope, to_string(host.machine.gpus[staged.gpu].bus), port_name(*staged.port), staged.verdict.why),
         gdr_remedy(host, staged, borrowed, job.settings),
         {staged.pes.begin(), staged.pes.end()}});
  }
}

}  // namespace

std::vector<GpuWarning> gpu_warnings(const Job& job, const JobHost& host, const BestLinkedGpus& best,
                                     const PortsInUse& in_use) {
  std::vector<GpuWarning> warnings;
  add_gpu_faults(job, host, best, warnings);
  add_staged_rails(job, host, nullptr, warnings);
  add_staged_rails(job, host, &in_use, warnings);
  return warnings;
}

}  // namespace railyard
