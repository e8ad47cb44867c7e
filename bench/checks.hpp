#pragma once

#include <span>

#include "work.hpp"

// prepare() gives this PE's source a pattern that differs with `seed`, and clears all that the work writes.
// check() throws unless this PE's memory is as the work should have left it.
namespace railyard::bench {

void prepare(const Work& work, Word seed);
void check(const Work& work, Word seed);

void prepare(const TeamWork& work, Word seed);
void check(const TeamWork& work, Word seed);

/// `arrivals` are the transfers to this PE, ordered by destination row. In each, `pe` is the sender.
void prepare(const Exchange& exchange, std::size_t source_rows, Word seed);
void check(const Exchange& exchange, std::span<const RowTransfer> arrivals, Word seed);

}  // namespace railyard::bench
