#pragma once

// The kernels of the tests, behind plain functions, so that the tests themselves are compiled once for all targets.
// Each function launches and returns. `errors` is a symmetric counter of the wrong values that a kernel has seen.

#include <cstddef>
#include <cstdint>
#include <railyard/types.hpp>

namespace railyard::on_pe {

using Word = std::uint64_t;

enum class Who { thread, wave, block };
enum class Where { heap, shared, stack };

struct Transfer {
  static constexpr std::size_t kMostOutsideHeap = 4200;

  Who who;
  Where where;  ///< Data outside the heap passes through `local` on its way.
  bool is_put;
  bool blocking;
  unsigned char* remote;
  unsigned char* local;
  std::size_t bytes;
  int pe;
};

void launch_transfer(const Transfer& transfer);

/// False on AMD GPUs, whose kernels get into a registered buffer through bounce slots.
bool kernels_get_in_place();

struct Scalars {
  double real;
  std::int32_t wide;
  std::int16_t narrow;
  std::int8_t bytes[2];
};

/// Writes each member on the next PE with p(), but for bytes[1], and reads it back with g().
void launch_scalars(Scalars* scalars, Word* errors);

enum class Announce { signal_set, signal_add, fence_put, fence_add, fence_swap };

/// Rounds of data to the next PE, each announced in the given way and checked on arrival. `flags` has 2 words.
void launch_pipeline(Word* source, Word* data, std::size_t count, Word* flags, Announce how, Word rounds, Word* errors);

/// On the next PE: an atomic, a fence, then a put that the atomic must not overtake, for each of `count` words.
void launch_atomic_then_put(Word* words, std::size_t count);

struct Counters {
  Word tickets;
  Word mixed;  ///< Takes adds, and exclusive-ors of its top bit.
  Word bits;
  double sum;
  std::uint32_t wrapping;
  std::uint32_t neighbour;
  float halves;
  std::uint32_t lock;
  Word guarded;
};

inline constexpr unsigned kUpdaters = 70;

/// kUpdaters threads update PE 0's counters once each, and keep their tickets.
void launch_updates(Counters* counters, Word* tickets);

/// Adds to `guarded` on PE 0 with g() and p(), under its lock.
void launch_locked_increments(Counters* counters, unsigned times);

inline constexpr unsigned kDivergedThreads = 2 * 160;
inline constexpr unsigned kWordsPerLane = 8;

/// Each lane takes one of four branches: words one by one, a put from its stack, gets from `known`, or atomics.
/// Its words on the next PE end up as their index plus one.
void launch_diverged(Word* words, const Word* known, Word* errors);

/// In each round every PE writes the round to each PE's slot for it, and checks all after the barrier.
void launch_barriers(Word* slots, Word rounds, Word* errors);

/// Leaves `count` puts of their index plus one to the next PE in flight.
void launch_unfinished_puts(Word* words, std::size_t count);

/// Stores 1 through ptr() on the next PE. `mapped` gets whether there was one.
void launch_store_through_pointer(Word* word, Word* mapped);

/// The threads of a block add 1 in turn, the last one first, and poll for their turn with g() or an atomic.
void launch_relay(Word* turn, unsigned threads);

/// Sends the value that marks a free slot of the ring, in each place where a request can hold one. The next PE's five
/// words end up as that value thrice, 0 and 5.
void launch_awkward_values(Word* words);

void launch_put(Word* to, Word value, int pe);
void launch_strided_put(Word* to, const Word* from, Strides strides, std::size_t count, int pe);
void launch_wait(const Word* word, Word value, bool by_test);

/// Throws, since no machine keeps that many blocks resident.
void launch_oversized_grid();

}  // namespace railyard::on_pe
