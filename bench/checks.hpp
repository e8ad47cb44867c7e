#pragma once

#include "work.hpp"

namespace railyard::bench {

/// Gives this PE's source a pattern that differs with `seed`, and clears all that the work writes.
void prepare(const Work& work, std::uint64_t seed);

/// Throws unless this PE's memory is as the work should have left it.
void check(const Work& work, std::uint64_t seed);

}  // namespace railyard::bench
