#include "runtime/kernel_state.hpp"

#include <bit>

namespace railyard {
namespace {

using detail::kNearPes;

/// Chosen so that the near PEs are those of this machine or its link domain, where those have consecutive numbers.
int first_near_pe(const Placement& placement, const RouteTable& routes) {
  if (placement.places.size() <= kNearPes) return 0;
  const auto is_near = [&](int pe) {
    return placement.places[pe].machine == placement.places[placement.me].machine ||
           routes.islands[pe] == routes.islands[placement.me];
  };
  int first = placement.me;
  while (first > 0 && is_near(first - 1)) --first;
  return placement.me - (placement.me - first) % static_cast<int>(kNearPes);
}

}  // namespace

KernelState::KernelState(Accelerator& accelerator, const Placement& placement, const RouteTable& routes,
                         const HeapMemory& heap, detail::KernelStatus& kernel_status, const Network* network,
                         bool checks, unsigned send_queues, std::uint64_t start)
    : accelerator_(accelerator), routes_(accelerator.allocate_device(std::span(routes.entries).size_bytes())) {
  accelerator.copy(routes_.data(), routes.entries.data(), std::span(routes.entries).size_bytes());
  const auto state = std::make_unique<detail::DeviceState>();
  state->routes = reinterpret_cast<detail::RouteEntry*>(routes_.data());
  state->heap = reinterpret_cast<unsigned char*>(heap.bytes().data());
  state->heap_size = heap.bytes().size();
  state->kernel_status = &kernel_status;
  state->pe_count = placement.pe_count();
  state->start = state->extent = start;
  for (unsigned index = 0; index < routes.queue_count; ++index)
    state->queues[index] = network->queues()[index]->state_for_kernels();
  const std::vector<detail::SendQueue> unconnected(send_queues);
  state_ = accelerator.allocate_device(sizeof *state + std::span(unconnected).size_bytes());
  accelerator.copy(state_.data(), state.get(), sizeof *state);
  accelerator.copy(state_.data() + sizeof *state, unconnected.data(), std::span(unconnected).size_bytes());

  handle_.state = reinterpret_cast<detail::DeviceState*>(state_.data());
  handle_.near_first = first_near_pe(placement, routes);
  handle_.pe = placement.me;
  handle_.pe_count = placement.pe_count();
  handle_.queue_count = routes.queue_count;
  for (unsigned near = 0; near < kNearPes; ++near) {
    const std::size_t pe = handle_.near_first + near;
    const bool exists = pe < routes.entries.size();
    handle_.near_offsets[near] = exists ? routes.entries[pe].offset : detail::kUnmapped;
    if (exists && detail::has_direct_atomics(routes.entries[pe])) handle_.near_atomics |= 1U << near;
  }
  if (checks) leave_fast_path(RAILYARD_CHECK_BOUNDS);
}

void KernelState::leave_fast_path(std::uint8_t why) {
  checks_ |= why;
  accelerator_.copy(state_.data() + offsetof(detail::DeviceState, checks), &checks_, sizeof checks_);
  handle_.checks = true;
  handle_.near_atomics = 0;
  std::ranges::fill(handle_.near_offsets, detail::kUnmapped);
}

void KernelState::look_up_buffers() { leave_fast_path(RAILYARD_CHECK_BUFFERS); }

void KernelState::record_events(railyard_event* events, std::uint64_t most) {
  const auto address = reinterpret_cast<std::uintptr_t>(events);
  accelerator_.copy(state_.data() + offsetof(detail::DeviceState, events), &address, sizeof address);
  accelerator_.copy(state_.data() + offsetof(detail::DeviceState, most_events), &most, sizeof most);
  leave_fast_path(RAILYARD_CHECK_TRACE);
}

void KernelState::use_multicast(const Multicast& multicast, const HeapMemory& heap) {
  if (multicast.members == 0) return;
  handle_.multicast_members = multicast.members;
  handle_.multicast_offset = multicast.mapping.data() - heap.bytes().data();
}

void KernelState::use_doorbells(const RouteTable& routes, std::span<const int> peers,
                                std::span<const std::uint64_t> offers) {
  std::vector<detail::RouteEntry> entries = routes.entries;
  for (const int pe : peers) {
    for (std::uint8_t* const backend : {&entries[pe].via.data, &entries[pe].via.atomics}) {
      if (*backend == RAILYARD_BACKEND_PROXY) *backend = RAILYARD_BACKEND_UNCONNECTED;
    }
    if (offers[pe] != 0) entries[pe].via = std::bit_cast<detail::RouteBackends>(offers[pe]);
  }
  accelerator_.copy(routes_.data(), entries.data(), std::span(entries).size_bytes());
  handle_.has_doorbells = true;
}

void KernelState::set_extent(std::uint64_t bytes) {
  if ((checks_ & RAILYARD_CHECK_BOUNDS) != 0)
    accelerator_.copy(state_.data() + offsetof(detail::DeviceState, extent), &bytes, sizeof bytes);
}

}  // namespace railyard
