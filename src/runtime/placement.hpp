#pragma once

#include <algorithm>

#include "bootstrap/bootstrap.hpp"
#include "gpu/accelerator.hpp"
#include "plan/plan.hpp"

namespace railyard {

/// Where the job's PEs run, and the plan that all of them have made from that.
struct Placement {
  int me;
  Plan plan;
  PePlan mine;
  std::vector<std::string> names;  ///< Of each PE, as in "PE 3 on node7".
  std::vector<PePlace> places;
  int pes_here;  ///< PEs on this physical machine, regardless of --pretend-hosts.
  int cpus_here;
  bool shares_loopback;  ///< All PEs are on this machine, and in one network namespace.

  bool is_first_on_its_machine() const {
    return std::ranges::find(places, places[me].real_machine, &PePlace::real_machine) - places.begin() == me;
  }

  bool proxies_have_cores() const { return 2 * pes_here <= cpus_here; }
  int pe_count() const { return static_cast<int>(places.size()); }
};

/// Collective. One PE on each machine discovers its topology, and every PE chooses its GPU. Throws unless the PEs agree
/// on the settings that shape the plan and the heap.
Placement place_job(Bootstrap& bootstrap, Accelerator& accelerator, const Environment& environment,
                    const Settings& settings, std::size_t image_bytes);

}  // namespace railyard
