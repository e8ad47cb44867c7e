#pragma once

// What the CPU target's primitives call under RAILYARD_CHAOS. docs/cpu-target.md describes the model.

#include <cstddef>
#include <railyard/detail/words.hpp>
#include <railyard/device/target/types.hpp>
#include <railyard/error.hpp>

namespace railyard::cpu::chaos {

/// Set by init, before any kernel of the job runs.
RAILYARD_API extern bool enabled;

RAILYARD_API void store(void* to, std::uint64_t word, unsigned width);
RAILYARD_API void put(void* to, std::uint64_t word, unsigned width);
RAILYARD_API void post_update(void* word, detail::WordUpdate change);

/// Lands the block's own store()s to these bytes, which the caller is about to read.
RAILYARD_API void land_stores_to(const void* address, std::size_t bytes);

/// `value` holds what memory has now, and gets what the block's cache has.
RAILYARD_API void load_cached(void* value, const void* from, std::size_t bytes);

RAILYARD_API void acquire();
RAILYARD_API void release();
RAILYARD_API void copy(target::Copy kind, void* to, const void* from, std::size_t bytes, target::Lane lane);

// These two tell a program's branches apart by the address that they are called from.
struct Cohort;
RAILYARD_API Cohort* gather(unsigned key);
RAILYARD_API Cohort* enter_loop();

RAILYARD_API unsigned rank(const Cohort* cohort);
RAILYARD_API unsigned count(const Cohort* cohort);
RAILYARD_API std::uint64_t claim(Cohort* cohort, std::uint64_t* counter);
RAILYARD_API unsigned sum_below(Cohort* cohort, unsigned value);
RAILYARD_API void sync(Cohort* cohort);
RAILYARD_API void leave(Cohort* cohort);
RAILYARD_API void leave_loop(Cohort* cohort);

}  // namespace railyard::cpu::chaos
