#include "plan/advice/gpu_warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "plan/advice/lost_links.hpp"
#include "plan/paths/access.hpp"

namespace railyard {
namespace {

GpuWarning describe_lost_links(const LostLinks& lost) {
  const bool xgmi = std::ranges::count(lost.sibling->links, GpuLinkType::xgmi, &GpuLink::type) > 0;
  const long count = count_peer_links(*lost.gpu);
  const std::string_view noun = xgmi ? "XGMI link" : "NVLink";
  return {"gpu-links-lost",
          fmt::format("GPU {} has {}, where the like GPU {} has {}", to_string(lost.gpu->bus),
                      count == 0 ? fmt::format("no {}", noun) : counted(count, noun), to_string(lost.sibling->bus),
                      count_peer_links(*lost.sibling)),
          fmt::format("look at `{}` and the kernel's log, then reset the GPU, or reseat it or its bridge",
                      xgmi ? "amd-smi xgmi" : "nvidia-smi nvlink --status")};
}

void add_lost_links(const Job& job, const JobHost& host, std::vector<GpuWarning>& warnings) {
  for (const LostLinks& lost : find_lost_links(host.machine)) {
    GpuWarning warning = describe_lost_links(lost);
    for (const int pe : host.pes) {
      if (job.pe(pe).place.gpu == lost.gpu->bus) warning.pes.push_back(pe);
    }
    if (!warning.pes.empty()) warnings.push_back(std::move(warning));
  }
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

std::string gdr_remedy(const JobHost& host, const StagedRails& staged, const Settings& settings) {
  if (!staged.verdict.remedy.empty()) {
    return settings.gdr_level
               ? fmt::format("if that level is not meant, set {}", staged.verdict.remedy)
               : fmt::format(
                     "set {} if the CPU carries traffic between devices well, or give each GPU a NIC on its "
                     "PCIe switch",
                     staged.verdict.remedy);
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
void add_staged_rails(const Job& job, const JobHost& host, std::vector<GpuWarning>& warnings) {
  std::map<std::string, StagedRails> by_cause;
  std::set<std::size_t> gpus;
  for (const int number : host.pes) {
    const JobPe& pe = job.pe(number);
    if (!pe.gpu) continue;
    gpus.insert(*pe.gpu);
    for (const std::size_t rail : pe.rails) {
      const NetPort& port = host.port(rail);
      Verdict verdict = judge_gdr(host.machine, host.paths, *pe.gpu, port.nic_index, port.port_index, job.settings);
      if (verdict.allowed) continue;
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
    warnings.push_back(
        {"gdr-off",
         fmt::format("GPUDirect RDMA is off for {} of {}, so data passes through host memory: for GPU "
                     "{} and {}, {}",
                     staged.gpus.size(), counted(gpus.size(), "GPU"), to_string(host.machine.gpus[staged.gpu].bus),
                     port_name(*staged.port), staged.verdict.why),
         gdr_remedy(host, staged, job.settings),
         {staged.pes.begin(), staged.pes.end()}});
  }
}

}  // namespace

std::vector<GpuWarning> gpu_warnings(const Job& job, const JobHost& host) {
  std::vector<GpuWarning> warnings;
  add_lost_links(job, host, warnings);
  add_staged_rails(job, host, warnings);
  return warnings;
}

}  // namespace railyard
