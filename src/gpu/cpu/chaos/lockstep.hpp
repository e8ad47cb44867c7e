#pragma once

#include <array>
#include <chrono>
#include <list>
#include <optional>
#include <vector>

#include "gpu/cpu/kernel.hpp"

namespace railyard::cpu {

/// Lanes of one wavefront that are at the same place in the program at the same time.
struct chaos::Cohort {
  unsigned wave;
  std::uintptr_t call_site;
  std::uint64_t key;  ///< In a claim, the caller's. In a wait, the serial of the lanes' last claim.
  bool is_open = true;
  std::uint64_t lanes = 0;  ///< A bit for each.
  unsigned members = 0;     ///< Lanes that still refer to it.
  unsigned in_loop = 0;
  unsigned arrivals = 0;  ///< At all its syncs together.
  std::optional<std::uint64_t> first_index;
  std::uint64_t serial = 0;
  std::vector<unsigned> values;  ///< By rank, for a sum.
  std::optional<std::chrono::steady_clock::time_point> released_at;
};

/// Makes the lanes of a wavefront claim ring indices together and leave a wait together, as on an AMD GPU.
///
/// Lanes that claimed separately count as being in different branches until their next claim or sync. A GPU runs
/// branches one after the other, so such lanes never wait in the same loop.
class Lockstep {
 public:
  void start_block();
  void rejoin(unsigned first_rank, unsigned count);

  chaos::Cohort& gather(unsigned key, std::uintptr_t call_site);
  static void sync(chaos::Cohort& cohort);
  void leave_cohort(chaos::Cohort& cohort);
  chaos::Cohort& enter_loop(std::uintptr_t call_site);
  void leave_loop(chaos::Cohort& cohort);

 private:
  chaos::Cohort& join_cohort(std::uintptr_t call_site, std::uint64_t key);

  std::list<chaos::Cohort> cohorts_;
  std::array<std::uint64_t, kMostThreads> last_claims_{};
  std::uint64_t claims_ = 0;
};

}  // namespace railyard::cpu
