// The routes that a large job proves at init.

#include <algorithm>

#include "plan/job.hpp"

namespace railyard {
namespace {

/// The PE is the first of its machine with that main rail.
bool leads_its_rail(const Job& job, int pe) {
  const Seat& seat = job.seat(pe);
  const auto main_rail = [](const Seat& of) { return of.rails.empty() ? SIZE_MAX : of.rails.front(); };
  return pe ==
         *std::ranges::find(seat.host->pes, main_rail(seat), [&](int other) { return main_rail(job.seat(other)); });
}

}  // namespace

bool Plan::proves_at_init(int from, int to) const {
  if (pe_count() <= job_->settings.prove_all_up_to) return true;
  const Seat& a = job_->seat(from);
  const Seat& b = job_->seat(to);
  const std::size_t apart = std::max(a.place.machine, b.place.machine) - std::min(a.place.machine, b.place.machine);
  const bool are_neighbours = apart <= 1 || apart == job_->hosts.size() - 1;
  if (are_neighbours && leads_its_rail(*job_, from) && leads_its_rail(*job_, to)) return true;
  // The PEs of a machine take turns, so that each has few.
  const std::size_t turn = a.place.machine + b.place.machine;
  return a.host->pes[turn % a.host->pes.size()] == from && b.host->pes[turn % b.host->pes.size()] == to;
}

}  // namespace railyard
