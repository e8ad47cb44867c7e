#pragma once

#include <railyard/team.hpp>

#include "runtime/pe/kernels.hpp"

namespace railyard::on_pe {

enum class Exchange { broadcast, collect, fcollect, all_to_all, strided, shares, sum, scattered_max };

/// One collective on doubles. For `shares`, the arrays must lie where kernels reach them.
struct TeamCall {
  Exchange exchange;
  Team team;
  double* to;
  const double* from;
  std::size_t count;
  int root;
  Shares shares;
};

inline constexpr Strides kStrides{3, 2};

/// The same call for kernels and for the host: `with` spells a collective from its name.
#define RAILYARD_TEST_EXCHANGE(call, with)                                                                             \
  switch ((call).exchange) {                                                                                           \
    case Exchange::broadcast: return with(broadcast)((call).team, (call).to, (call).from, (call).count, (call).root);  \
    case Exchange::collect: return with(collect)((call).team, (call).to, (call).from, (call).count);                   \
    case Exchange::fcollect: return with(fcollect)((call).team, (call).to, (call).from, (call).count);                 \
    case Exchange::all_to_all:                                                                                         \
    case Exchange::strided:                                                                                            \
      return with(all_to_all)((call).team, (call).to, (call).from, (call).count,                                       \
                              (call).exchange == Exchange::strided ? Strides{kStrides.to, kStrides.from} : Strides{}); \
    case Exchange::shares: return with(all_to_all)((call).team, (call).to, (call).from, (call).shares);                \
    case Exchange::sum: return with(reduce)((call).team, (call).to, (call).from, (call).count, Sum());                 \
    case Exchange::scattered_max:                                                                                      \
        return with(reduce_scatter)((call).team, (call).to, (call).from, (call).count, Max());                         \
  }

/// What a kernel fills a call's source from, and where it copies the destination to.
struct Staging {
  static constexpr unsigned kMostShared = 1024;

  const double* source;
  double* result;
  unsigned size;
  bool is_shared;  ///< The call's source is __shared__ memory in place of the heap.
};

/// A block of that many threads makes the call, first on wrong data that caches may keep. They write the source up to
/// the call and read the destination straight after it, with no sync of their own.
void launch_team_call(const TeamCall& call, const Staging& staging, unsigned threads);

/// All blocks make the call.
void launch_grid_call(const TeamCall& call, unsigned blocks, unsigned threads);

/// A short wavefront sums, then one thread broadcasts the sum's first element back into the source.
void launch_small_groups(Team team, double* to, double* from, std::size_t count);

/// Puts every second word of `from` to every third of `to` on the next PE, and gets them back into `back`.
void launch_strided(Word* to, const Word* from, Word* back, std::size_t count);

/// Adds 1 to `guarded` on the last PE so many times, with g() and p() under the lock.
void launch_under_lock(Word* lock, Word* guarded, unsigned times);

/// `results` gets test_all, wait_any, wait_some and the first index of that, for words that are to reach 5.
void launch_watches(const int* words, std::size_t count, std::size_t* results);

}  // namespace railyard::on_pe
