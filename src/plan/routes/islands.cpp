#include <algorithm>
#include <map>
#include <set>

#include "plan/routes/routes.hpp"

namespace railyard {
namespace {

/// The PEs of its machine that a PE maps, itself among them.
std::vector<int> mapped_on_machine(const Job& job, int pe) {
  std::vector<int> mapped;
  for (const int other : job.pe(pe).host->pes) {
    if (other == pe || judge_mapping(job.pe(pe), job.pe(other), job.settings).allowed) mapped.push_back(other);
  }
  return mapped;
}

}  // namespace

std::vector<int> Plan::islands() const {
  std::vector<int> islands(job_->pes.size());
  std::map<std::string_view, int> first_of_domain;
  for (const JobHost& host : job_->hosts) {
    std::map<int, std::vector<int>> mapped;
    for (const int pe : host.pes) mapped[pe] = mapped_on_machine(*job_, pe);
    for (const auto& [pe, peers] : mapped) {
      const bool is_island = std::ranges::all_of(peers, [&](int peer) { return mapped.at(peer) == mapped.at(pe); });
      islands[pe] = is_island ? peers.front() : pe;
      const JobPe& own = job_->pe(pe);
      if (!own.gpu || host.machine.gpus[*own.gpu].link_domain.empty()) continue;
      const int first = first_of_domain.try_emplace(host.machine.gpus[*own.gpu].link_domain, pe).first->second;
      if (judge_mapping(own, job_->pe(first), job_->settings).allowed) islands[pe] = islands[first];
    }
  }
  return islands;
}

bool Plan::wants_multicast(int pe) const {
  constexpr int kHopper = 90;
  constexpr std::size_t kLeastGpus = 3;  // between two, the switch would only add a copy
  const auto has_it = [&](const JobPe& member) {
    if (!member.gpu) return false;
    const Gpu& gpu = member.host->machine.gpus[*member.gpu];
    return has_switch_link(gpu) && compute_capability(gpu).value_or(0) >= kHopper;
  };
  const JobPe& own = job_->pe(pe);
  if (!job_->settings.multicast || !has_it(own)) return false;
  std::set<std::pair<const JobHost*, std::size_t>> gpus;
  const std::vector<int> all = islands();
  for (std::size_t other = 0; other < all.size(); ++other) {
    const JobPe& member = job_->pes[other];
    if (all[other] == all[pe] && (!has_it(member) || !gpus.emplace(member.host, *member.gpu).second)) return false;
  }
  return gpus.size() >= kLeastGpus;
}

}  // namespace railyard
