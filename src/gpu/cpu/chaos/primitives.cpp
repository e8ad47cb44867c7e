// Implements target/cpu_chaos.hpp. Outside the job's kernels, nothing is delayed.

#include <execinfo.h>

#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <railyard/device/target/cpu.hpp>

#include "gpu/cpu/block_runner.hpp"
#include "memory/heap_access.hpp"

// It needs the target's macros.
#include <railyard/device/target/coalesced_copy.hpp>

namespace railyard::cpu::chaos {
namespace {

Chaos* current() {
  const BlockRunner* const runner = BlockRunner::current();
  return runner != nullptr ? runner->chaos() : nullptr;
}

void store_word(void* to, std::uint64_t word, unsigned width, bool is_coherent) {
  Chaos* const chaos = current();
  chaos != nullptr ? chaos->store(to, &word, width, is_coherent)
                   : store_shared(static_cast<std::byte*>(to), &word, width);
}

/// The loads and stores of copy_coalesced(), under chaos.
struct ChaoticMemory {
  Chaos* chaos;
  bool loads_are_stale;
  bool stores_are_late;

  template <class Unit>
  decltype(Unit::bits) load(const Unit* from) const {
    auto bits = from->bits;
    if (loads_are_stale) chaos->load_cached(&bits, from, sizeof bits);
    return bits;
  }

  template <class Unit>
  void store(Unit* to, decltype(Unit::bits) bits) const {
    if (stores_are_late) {
      chaos->store(to, &bits, sizeof bits, false);
    } else {
      to->bits = bits;
    }
  }
};

/// Identifies a place in a kernel by its call stack, since lanes in different branches do not run together.
std::uintptr_t call_site_hash() {
  std::array<void*, 12> callers{};
  backtrace(callers.data(), callers.size());
  std::uintptr_t hash = 0;
  for (const void* const caller : callers) hash = hash * 31 + reinterpret_cast<std::uintptr_t>(caller);
  return hash;
}

}  // namespace

bool enabled = false;

void store(void* to, std::uint64_t word, unsigned width) { store_word(to, word, width, true); }
void put(void* to, std::uint64_t word, unsigned width) { store_word(to, word, width, false); }

void post_update(void* word, detail::WordUpdate change) {
  if (Chaos* const chaos = current()) return chaos->post_update(word, change);
  PlainHeapAccess(static_cast<std::byte*>(word)).atomic(0, change);
}

void land_stores_to(const void* address, std::size_t bytes) {
  if (Chaos* const chaos = current()) chaos->land_stores_to(address, bytes);
}

void load_cached(void* value, const void* from, std::size_t bytes) {
  if (Chaos* const chaos = current()) chaos->load_cached(value, from, bytes);
}

void acquire() {
  if (Chaos* const chaos = current()) chaos->acquire();
}

void release() {
  if (Chaos* const chaos = current()) chaos->release();
}

void copy(target::Copy kind, void* to, const void* from, std::size_t bytes, target::Lane lane) {
  using enum target::Copy;
  ChaoticMemory memory{current(), false, false};
  if (memory.chaos != nullptr) {
    memory.chaos->land_stores_to(from, bytes);
    // Loads from the PE's own heap are never stale, since the cache does not see the kernel's plain stores there. A get
    // into other memory is never late, since a store to the stack could outlive its frame.
    memory.loads_are_stale = (kind == get || kind == get_nbi) && !memory.chaos->is_in_heap(from);
    memory.stores_are_late = kind == put || (kind == get_nbi && memory.chaos->is_in_heap(to));
  }
  if (lane.count == 1) return target::copy_coalesced<1, 4>(to, from, bytes, lane, memory);
  target::copy_coalesced<target::kRowLanes, 4>(to, from, bytes, lane, memory);
}

Cohort* gather(unsigned key) {
  Chaos* const chaos = current();
  const auto call_site = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
  return chaos != nullptr ? &chaos->lockstep().gather(key, call_site) : nullptr;
}

unsigned rank(const Cohort* cohort) {
  return std::popcount(cohort->lanes & ((std::uint64_t{1} << target::lane_id()) - 1));
}

unsigned count(const Cohort* cohort) { return std::popcount(cohort->lanes); }

std::uint64_t claim(Cohort* cohort, std::uint64_t* counter) {
  if (!cohort->first_index) cohort->first_index = __atomic_fetch_add(counter, count(cohort), __ATOMIC_RELAXED);
  return *cohort->first_index;
}

unsigned sum_below(Cohort* cohort, unsigned value) {
  cohort->values.resize(count(cohort));
  cohort->values[rank(cohort)] = value;
  Lockstep::sync(*cohort);
  return std::reduce(cohort->values.begin(), cohort->values.begin() + rank(cohort));
}

void sync(Cohort* cohort) {
  Lockstep::sync(*cohort);
  current()->after_cohort_sync(position.rank / target::kWaveSize);
}

void leave(Cohort* cohort) { current()->lockstep().leave_cohort(*cohort); }

Cohort* enter_loop() {
  Chaos* const chaos = current();
  return chaos != nullptr && target::block_size() > 1 ? &chaos->lockstep().enter_loop(call_site_hash()) : nullptr;
}

void leave_loop(Cohort* cohort) { current()->lockstep().leave_loop(*cohort); }

}  // namespace railyard::cpu::chaos
