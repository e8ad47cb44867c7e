#pragma once

#include <railyard/detail/protocol.hpp>
#include <railyard/device/target/select.hpp>

namespace railyard::detail {

RAILYARD_DEVICE void exit_if_aborted(const DeviceState* state) {
  if (target::load(&state->mailbox->aborted) != 0) target::exit_thread();
}

/// Every wait of a kernel goes through here, so that each ends when the job does.
template <class Done>
RAILYARD_DEVICE void poll_until(const DeviceState* state, Done done) {
  const target::Lockstep lockstep{};
  RAILYARD_ROLLED
  for (unsigned polls = 0; !done(); ++polls) {
    if (polls % 128 == 127) exit_if_aborted(state);
    target::relax(polls);
  }
  lockstep.leave();
}

/// What RAILYARD_CHECK finds wrong with a symmetric range. An empty one may lie anywhere.
RAILYARD_DEVICE Fault fault_in(const DeviceState* state, const void* symmetric, std::size_t bytes,
                               std::size_t alignment) {
  const std::uint64_t offset =
      reinterpret_cast<std::uintptr_t>(symmetric) - reinterpret_cast<std::uintptr_t>(state->heap);
  const std::uint64_t extent = target::load(&state->extent);
  // Collectives reach their flags this way too; the gap after those catches an index below 0.
  const bool in_gap = offset >= sizeof(HeapHeader) && offset < state->start;
  if (bytes != 0 && (in_gap || offset > extent || bytes > extent - offset)) return Fault::outside_heap;
  return (offset & (alignment - 1)) != 0 ? Fault::misaligned : Fault::none;
}

/// Ends the caller. The first fault is left for the host, which ends the job and reports it.
RAILYARD_DEVICE void report_and_exit(DeviceState* state, Fault fault, int pe) {
  if (target::update(&state->fault_claimed, {WordOp::set, 4, 1, 0}) == 0) {
    Mailbox* const mailbox = state->mailbox;
    target::store(&mailbox->fault, fault);
    target::store(&mailbox->fault_pe, pe);
    target::store(&mailbox->fault_block, target::block_rank());
    target::store(&mailbox->fault_thread, target::thread_rank());
    target::release();
    target::put(&mailbox->aborted, 1U);
  }
  // Lanes that share the first one's program counter would take it down with them.
  poll_until(state, [=] { return target::load(&state->mailbox->aborted) != 0; });
  target::exit_thread();
}

RAILYARD_COLD void raise_fault(DeviceState* state, Fault fault, int pe) { report_and_exit(state, fault, pe); }

/// The full table's entry for a PE, once the arguments have been checked.
RAILYARD_COLD RouteEntry checked_route(DeviceState* state, int pe, const void* symmetric, std::size_t bytes,
                                       unsigned alignment) {
  state = target::global(state);
  Fault fault = state->checks ? fault_in(state, symmetric, bytes, alignment) : Fault::none;
  if (static_cast<unsigned>(pe) >= state->pe_count) fault = Fault::pe_out_of_range;
  if (fault != Fault::none) report_and_exit(state, fault, pe);
  return target::global(state->routes)[pe];
}

}  // namespace railyard::detail
