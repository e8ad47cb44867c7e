// The sample of routes that a large job probes at init.

#include <algorithm>

#include "plan/job.hpp"

namespace railyard {
namespace {

/// Whether the PE is the first on its machine to have that main rail.
bool is_first_on_its_rail(const Job& job, int pe) {
  const JobPe& job_pe = job.pe(pe);
  const auto main_rail = [](const JobPe& of) { return of.rails.empty() ? SIZE_MAX : of.rails.front(); };
  return pe ==
         *std::ranges::find(job_pe.host->pes, main_rail(job_pe), [&](int other) { return main_rail(job.pe(other)); });
}

}  // namespace

bool Plan::probes_at_init(int from, int to) const {
  if (pe_count() <= job_->settings.prove_all_up_to) return true;
  const JobPe& a = job_->pe(from);
  const JobPe& b = job_->pe(to);
  const std::size_t apart = std::max(a.place.machine, b.place.machine) - std::min(a.place.machine, b.place.machine);
  const bool are_neighbours = apart <= 1 || apart == job_->hosts.size() - 1;
  if (are_neighbours && is_first_on_its_rail(*job_, from) && is_first_on_its_rail(*job_, to)) return true;
  // Rotate through each machine's PEs, so that no PE runs many probes.
  const std::size_t turn = a.place.machine + b.place.machine;
  return a.host->pes[turn % a.host->pes.size()] == from && b.host->pes[turn % b.host->pes.size()] == to;
}

}  // namespace railyard
