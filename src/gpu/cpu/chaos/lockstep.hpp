#pragma once

#include <array>
#include <chrono>
#include <list>
#include <optional>

#include "gpu/cpu/kernel.hpp"

namespace railyard::cpu {

/// Lanes of one wavefront that are at the same place in the program at the same time.
struct chaos::Cohort {
  unsigned wave;
  std::uintptr_t call_site;
  std::uint64_t key;  ///< In a claim, the counter's address. In a wait, the serial of the lanes' last claim.
  bool is_open = true;
  std::uint64_t lanes = 0;  ///< A bit for each.
  unsigned members = 0;     ///< Lanes that still refer to it.
  unsigned in_loop = 0;
  std::optional<std::uint64_t> first_index;
  std::uint64_t serial = 0;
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

  std::uint64_t claim(std::uint64_t* counter, std::uintptr_t call_site);
  chaos::Cohort& enter_loop(std::uintptr_t call_site);
  void leave_loop(chaos::Cohort& cohort);

 private:
  chaos::Cohort& join_cohort(std::uintptr_t call_site, std::uint64_t key);
  void leave_cohort(chaos::Cohort& cohort);

  std::list<chaos::Cohort> cohorts_;
  std::array<std::uint64_t, kMostThreads> last_claims_{};
  std::uint64_t claims_ = 0;
};

}  // namespace railyard::cpu
