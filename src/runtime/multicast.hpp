#pragma once

#include "bootstrap/bootstrap.hpp"
#include "memory/heap_memory.hpp"

namespace railyard {

/// Addresses at which a GPU reaches the heaps of its whole island at once, through the NVLink switches.
struct Multicast {
  MemoryBlock mapping;
  int members = 0;  ///< 0 if there are none.
};

/// Collective. Either all members of an island get it, or none does, with a message that gives the cause.
Multicast start_multicast(Bootstrap& bootstrap, const std::vector<int>& islands, const HeapMemory& heap,
                          bool is_wanted);

}  // namespace railyard
