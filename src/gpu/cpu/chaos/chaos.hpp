#pragma once

#include <random>
#include <span>

#include "gpu/cpu/chaos/lockstep.hpp"
#include "gpu/cpu/chaos/stale_cache.hpp"
#include "gpu/cpu/chaos/store_buffer.hpp"

namespace railyard::cpu {

/// The weak memory model of RAILYARD_CHAOS for one BlockRunner: delayed stores, stale loads and lanes in lockstep. Only
/// that runner's OS thread may call it, and "the caller" below is its running fiber. A delayed store "lands" when it is
/// written to memory.
class Chaos {
 public:
  /// `heap` is the PE's own.
  Chaos(std::uint64_t seed, std::span<const std::byte> heap);

  std::mt19937_64& random() { return random_; }
  unsigned pick(unsigned count) { return random_() % count; }

  void start_block();
  void after_block_sync();
  void after_wave_sync(unsigned wave);

  /// Some lanes of the wavefront have synced. For a later release() that counts as all of them.
  void after_cohort_sync(unsigned wave) { wave_synced_[wave] = serial_; }

  /// Lands all delayed stores, of any block.
  void end_kernel();

  void store(void* to, const void* value, unsigned bytes, bool is_coherent);
  void post_update(void* word, detail::WordUpdate update);
  void land_stores_to(const void* address, std::size_t bytes) { buffer_.land_coherent(address, bytes); }
  void load_cached(void* value, const void* from, std::size_t bytes);

  /// Lands the caller's stores, and those of other threads that a block or wavefront sync has ordered before this call.
  void release();
  void acquire() { cache_.acquire(); }

  bool is_in_heap(const void* address) const;
  Lockstep& lockstep() { return lockstep_; }

 private:
  StoreBuffer::Entry entry_for(void* to, unsigned bytes);

  template <class Choose>
  void land_after_a_while(Choose choose);

  std::mt19937_64 random_;
  std::span<const std::byte> heap_;
  StoreBuffer buffer_;
  StaleCache cache_;
  Lockstep lockstep_;

  // Delayed stores get consecutive serial numbers. The members after the counter hold its value at each event.
  std::uint64_t serial_ = 0;
  std::uint64_t block_started_ = 0;
  std::uint64_t block_synced_ = 0;
  std::array<std::uint64_t, kMostThreads / target::kWaveSize> wave_synced_{};
};

}  // namespace railyard::cpu
