#pragma once

// Checks of a kernel's arguments, and how a kernel reports a fault to the host.

#include <railyard/device/core/wait.hpp>

namespace railyard::detail {

RAILYARD_DEVICE std::uint64_t heap_offset(const DeviceState* state, const void* symmetric) {
  return reinterpret_cast<std::uintptr_t>(symmetric) - reinterpret_cast<std::uintptr_t>(state->heap);
}

RAILYARD_DEVICE bool in_heap(const DeviceState* state, const void* pointer) {
  return heap_offset(state, pointer) < state->heap_size;
}

RAILYARD_DEVICE bool buffer_holds(const DeviceState* state, unsigned slot, const void* start, std::size_t bytes) {
  const railyard_buffer_range* const range = &state->buffers.ranges[slot];
  const std::uint64_t size = target::load(&range->size);
  const std::uint64_t at = reinterpret_cast<std::uintptr_t>(start) - target::load(&range->start);
  return at < size && bytes <= size - at;
}

/// What RAILYARD_CHECK finds wrong with a symmetric range. An empty one may lie anywhere.
RAILYARD_DEVICE Fault fault_in(const DeviceState* state, const void* symmetric, std::size_t bytes,
                               std::size_t alignment) {
  const std::uint64_t offset = heap_offset(state, symmetric);
  const std::uint64_t extent = target::load(&state->extent);
  // The heap's header is allowed, since collectives put their flags there. The gap behind it catches negative indices.
  const bool in_gap = offset >= sizeof(HeapHeader) && offset < state->start;
  if (bytes != 0 && (in_gap || offset > extent || bytes > extent - offset)) return Fault::outside_heap;
  return (offset & (alignment - 1)) != 0 ? Fault::misaligned : Fault::none;
}

/// The offsets to the PEs' copies of the symmetric buffer that holds the range, or null.
RAILYARD_DEVICE const std::int64_t* offsets_of_buffer(const DeviceState* state, const void* symmetric,
                                                      std::size_t bytes) {
  const std::int64_t* offsets = nullptr;
  RAILYARD_ROLLED
  for (unsigned slot = target::load(&state->buffers.used); slot != 0; --slot) {
    if (buffer_holds(state, slot - 1, symmetric, bytes))
      offsets = target::load(&state->buffers.ranges[slot - 1].offsets);
  }
  return offsets;
}

/// Ends the calling thread. The first fault is left for the host, which ends the job and reports it.
RAILYARD_DEVICE void report_and_exit(DeviceState* state, Fault fault, int pe) {
  if (target::update(&state->fault_claimed, {WordOp::set, 4, 1, 0}) == 0) {
    KernelStatus* const status = state->kernel_status;
    target::store(&status->fault, static_cast<std::uint32_t>(fault));
    target::store(&status->fault_pe, pe);
    target::store(&status->fault_block, target::block_rank());
    target::store(&status->fault_thread, target::thread_rank());
    target::release();
    target::put(&status->aborted, 1U);
  }
  // On AMD GPUs an exit ends the whole wavefront, so the other lanes wait until the report is written.
  poll_until(state, [=] { return target::load(&state->kernel_status->aborted) != 0; });
  target::exit_thread();
}

RAILYARD_COLD void raise_fault(DeviceState* state, Fault fault, int pe) { report_and_exit(state, fault, pe); }

/// For a range of the caller's own, on the path that checks.
RAILYARD_DEVICE void require_own_range(DeviceState* state, const void* symmetric, std::size_t bytes, int pe) {
  if ((state->checks & RAILYARD_CHECK_BOUNDS) == 0 || fault_in(state, symmetric, bytes, 1) == Fault::none) return;
  if (offsets_of_buffer(state, symmetric, bytes) == nullptr) report_and_exit(state, Fault::outside_heap, pe);
}

RAILYARD_COLD void check_range(DeviceState* state, const void* symmetric, std::size_t bytes, int pe) {
  require_own_range(target::global(state), symmetric, bytes, pe);
}

}  // namespace railyard::detail
