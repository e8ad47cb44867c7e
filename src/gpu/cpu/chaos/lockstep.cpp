#include "gpu/cpu/chaos/lockstep.hpp"

#include <fmt/core.h>

#include <atomic>
#include <bit>

#include "base/log.hpp"

namespace railyard::cpu {
namespace {

using chaos::Cohort;

/// A cohort may hold lanes that a GPU would never run together, such as those in different iterations of a loop. So a
/// lane is held for a limited time, and a suspected deadlock is only a warning.
constexpr std::chrono::seconds kLongestHold{1};
constexpr std::chrono::milliseconds kPromptly{200};

std::atomic<bool> has_warned = false;

std::uint64_t own_bit() { return std::uint64_t{1} << position.rank % target::kWaveSize; }

void warn_of_deadlock() {
  if (has_warned.exchange(true)) return;
  log(LogLevel::warning,
      fmt::format(
          "RAILYARD_CHAOS: thread {} of block {} got out of a wait only after another lane of its wavefront had "
          "left that wait and run on. If it waited for that lane, then where lanes run in lockstep, as on AMD GPUs, "
          "that is a deadlock; let the lanes take turns, with Wave::sync() after each",
          position.rank, target::block_rank()));
}

}  // namespace

void Lockstep::start_block() {
  cohorts_.clear();
  last_claims_.fill(0);
}

void Lockstep::rejoin(unsigned first_rank, unsigned count) { std::fill_n(last_claims_.begin() + first_rank, count, 0); }

Cohort& Lockstep::gather(unsigned key, std::uintptr_t call_site) {
  Cohort& cohort = join_cohort(call_site, key);
  if (cohort.serial == 0) cohort.serial = ++claims_;
  last_claims_[position.rank] = cohort.serial;
  return cohort;
}

void Lockstep::sync(Cohort& cohort) {
  const unsigned count = std::popcount(cohort.lanes);
  const unsigned end = (cohort.arrivals++ / count + 1) * count;
  for (bool again = false; cohort.arrivals < end; again = true) yield(again);
}

Cohort& Lockstep::enter_loop(std::uintptr_t call_site) { return join_cohort(call_site, last_claims_[position.rank]); }

void Lockstep::leave_loop(Cohort& cohort) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point done = Clock::now();
  if (cohort.released_at && done - *cohort.released_at < kPromptly) warn_of_deadlock();
  --cohort.in_loop;
  for (bool again = false; cohort.in_loop != 0 && !cohort.released_at && !has_warned; again = true) {
    if (Clock::now() - done > kLongestHold) cohort.released_at = Clock::now();
    yield(again);
  }
  leave_cohort(cohort);
}

/// Yields once, so that the wavefront's other lanes can join before the cohort closes.
Cohort& Lockstep::join_cohort(std::uintptr_t call_site, std::uint64_t key) {
  const unsigned wave = position.rank / target::kWaveSize;
  auto cohort = std::ranges::find_if(cohorts_, [&](const Cohort& other) {
    return other.is_open && other.wave == wave && other.call_site == call_site && other.key == key;
  });
  if (cohort == cohorts_.end()) cohort = cohorts_.insert(cohorts_.begin(), {wave, call_site, key});
  cohort->lanes |= own_bit();
  ++cohort->members;
  ++cohort->in_loop;
  if (target::block_size() > 1) yield(false);
  cohort->is_open = false;
  return *cohort;
}

void Lockstep::leave_cohort(Cohort& cohort) {
  if (--cohort.members == 0) cohorts_.remove_if([](const Cohort& other) { return other.members == 0; });
}

}  // namespace railyard::cpu
