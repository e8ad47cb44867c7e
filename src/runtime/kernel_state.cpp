#include "runtime/kernel_state.hpp"

#include "runtime/teams.hpp"

namespace railyard {
namespace {

using detail::kNearPes;

template <class T>
MemoryBlock upload(Accelerator& accelerator, std::span<const T> values) {
  MemoryBlock block = accelerator.allocate_device(values.size_bytes());
  accelerator.copy(block.data(), values.data(), values.size_bytes());
  return block;
}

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
                         bool checks)
    : accelerator_(accelerator), routes_(upload(accelerator, std::span(routes.entries))) {
  detail::DeviceState state{.routes = reinterpret_cast<const detail::RouteEntry*>(routes_.data()),
                            .heap = reinterpret_cast<unsigned char*>(heap.bytes().data()),
                            .heap_size = heap.bytes().size(),
                            .kernel_status = &kernel_status,
                            .pe_count = static_cast<std::uint32_t>(placement.pe_count()),
                            .checks = checks};
  state.start = state.extent = Teams::header_bytes(placement.pe_count());
  for (unsigned index = 0; index < routes.queue_count; ++index) {
    state.queues[index] = network->queues()[index]->state_for_kernels();
  }
  state_ = upload<detail::DeviceState>(accelerator, {&state, 1});

  handle_.state = reinterpret_cast<detail::DeviceState*>(state_.data());
  handle_.near_first = first_near_pe(placement, routes);
  handle_.pe = placement.me;
  handle_.pe_count = placement.pe_count();
  handle_.queue_count = routes.queue_count;
  handle_.checks = checks;
  for (unsigned near = 0; near < kNearPes; ++near) {
    const std::size_t pe = handle_.near_first + near;
    const bool exists = pe < routes.entries.size() && !checks;
    handle_.near_offsets[near] = exists ? routes.entries[pe].offset : detail::kUnmapped;
    if (exists && detail::has_direct_atomics(routes.entries[pe])) handle_.near_atomics |= 1U << near;
  }
}

void KernelState::set_extent(std::uint64_t bytes) {
  if (handle_.checks) accelerator_.copy(state_.data() + offsetof(detail::DeviceState, extent), &bytes, sizeof bytes);
}

}  // namespace railyard
