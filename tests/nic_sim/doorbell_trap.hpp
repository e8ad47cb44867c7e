#pragma once

#include <csignal>
#include <cstddef>

namespace nic_sim {

using SetAction = int (*)(int, const struct sigaction*, struct sigaction*);

/// Maps a page on which each store faults, and goes to Nic::ring(). Polling would lose doorbells, since queues share
/// a register.
void* map_doorbell_page(std::size_t bytes, SetAction set_action);

/// As sigaction() for SIGSEGV. Once there are doorbell pages, the action gets only the faults outside them.
int set_fault_action(const struct sigaction* action, struct sigaction* before, SetAction set_action);

}  // namespace nic_sim
