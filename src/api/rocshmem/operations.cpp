// The host's transfers, atomics, waits and collectives, at once or on a stream.

#include "api/rocshmem/face.hpp"

namespace railyard::roc::host {

using detail::bytes_of;

namespace {

/// rocSHMEM lets the PEs outside a team call its barrier and sync, to no effect.
bool is_bystander(TeamHandle team, const detail::CollectiveCall& arguments) {
  return team == nullptr &&
         (arguments.kind == detail::Collective::barrier || arguments.kind == detail::Collective::sync);
}

}  // namespace

Compare comparison(Call call, int code) {
  return guarded(call, [&] {
    if (code >= rocshmem::ROCSHMEM_CMP_EQ && code <= rocshmem::ROCSHMEM_CMP_LE) return static_cast<Compare>(code);
    fail(ErrorKind::usage, "PE {}: {} is no comparison; pass one of ROCSHMEM_CMP_*", railyard::my_pe(), code);
  });
}

SignalOp signal_op(Call call, int code) {
  return guarded(call, [&] {
    if (code == rocshmem::ROCSHMEM_SIGNAL_SET) return SignalOp::set;
    if (code == rocshmem::ROCSHMEM_SIGNAL_ADD) return SignalOp::add;
    fail(ErrorKind::usage, "PE {}: {} is no signal operation; pass one of ROCSHMEM_SIGNAL_*", railyard::my_pe(), code);
  });
}

void put(Call call, Context context, void* to, const void* from, std::size_t count, std::size_t width, int pe,
         bool blocking) {
  guarded(call, [&] { detail::put_bytes(to, from, bytes_of(count, width), world_pe(context, pe), blocking); });
}

void get(Call call, Context context, void* to, const void* from, std::size_t count, std::size_t width, int pe,
         bool blocking) {
  guarded(call, [&] { detail::get_bytes(to, from, bytes_of(count, width), world_pe(context, pe), blocking); });
}

void put_signal(Call call, Context context, void* to, const void* from, std::size_t count, std::size_t width,
                std::uint64_t* word, std::uint64_t value, int op, int pe, bool blocking) {
  const Signal signal{word, value, signal_op(call, op)};
  guarded(call,
          [&] { detail::put_signal_bytes(to, from, bytes_of(count, width), signal, world_pe(context, pe), blocking); });
}

std::uint64_t apply(Call call, Context context, const void* word, detail::WordUpdate update, int pe, bool fetch) {
  return guarded(call, [&] { return detail::update_any_word(word, update, world_pe(context, pe), fetch); });
}

std::uint64_t await(Call call, const detail::WaitFor& wait) {
  return guarded(call, [&] { return detail::wait_until(wait); });
}

bool poll(Call call, const detail::WaitFor& wait) {
  return guarded(call, [&] { return detail::test(wait); });
}

std::size_t await(Call call, const detail::WatchFor& watch, detail::Quantifier quantifier, std::size_t* indices) {
  return guarded(call, [&] { return detail::scan(watch, quantifier, indices, true); });
}

void fence(Call call, Context context) {
  guarded(call, [&] {
    check(context);
    railyard::fence();
  });
}

void quiet(Call call, Context context) {
  guarded(call, [&] {
    check(context);
    railyard::quiet();
  });
}

int collective(Call call, Context context, TeamHandle team, const detail::CollectiveCall& arguments,
               detail::Combine combine) {
  if (is_bystander(team, arguments)) return rocshmem::ROCSHMEM_SUCCESS;
  guarded(call, [&] { detail::collective_in_any_memory(checked_team(context, team), arguments, combine); });
  return rocshmem::ROCSHMEM_SUCCESS;
}

void collective_on_set(Call call, Context context, int start, int log_stride, int size,
                       const detail::CollectiveCall& arguments, detail::Combine combine) {
  guarded(call, [&] {
    check(context);
    detail::collective_in_any_memory(detail::active_set(start, log_stride, size), arguments, combine);
  });
}

void enqueue(Call call, const detail::StreamOp& op, NativeStream stream) {
  guarded(call, [&] { detail::enqueue(op, stream); });
}

int enqueue_collective(Call call, Context context, TeamHandle team, const detail::CollectiveCall& arguments,
                       detail::Arithmetic arithmetic, NativeStream stream) {
  if (is_bystander(team, arguments)) return rocshmem::ROCSHMEM_SUCCESS;
  guarded(call, [&] { detail::enqueue(checked_team(context, team), arguments, arithmetic, stream); });
  return rocshmem::ROCSHMEM_SUCCESS;
}

}  // namespace railyard::roc::host
