#pragma once

// The members of HostCalls that run in an API's library: each checks and translates the API's handles and codes, and
// calls the native API.

#include <railyard/collectives.hpp>
#include <railyard/detail/api/host_calls.hpp>

#include "api/core/implicit_job.hpp"

namespace railyard::detail {

template <class Api>
int attempt_split(const char* call, typename Api::TeamHandle parent, auto split) {
  if (Api::team_number(parent) == kNoTeam) return Api::kFailure;
  return ImplicitJob<Api>::attempt(call, [&] { split(team_numbered(Api::team_number(parent))); });
}

/// Whether a PE outside a team makes a call that the API lets it make, to no effect.
template <class Api>
bool is_outsiders_sync(typename Api::TeamHandle team, const CollectiveCall& call) {
  return Api::kOutsidersMaySync && Api::team_number(team) == kNoTeam &&
         (call.kind == Collective::barrier || call.kind == Collective::sync);
}

template <class Api>
void run_on_host(const Team& team, CollectiveCall call, Combine reduction) {
  call.to = Api::symmetric(call.to);
  call.from = Api::symmetric(call.from);
  (Api::kStagesCollectives ? collective_in_any_memory : collective)(team, call, reduction);
}

template <class Api>
Compare HostCalls<Api>::comparison(int code) const {
  return Job::guarded(call_, [&] {
    if (is_comparison<Api>(code)) return to_comparison<Api>(code);
    fail(ErrorKind::usage, "PE {}: {} is no comparison; pass one of {}_CMP_*", my_pe(), code,
         std::string_view(Api::kPrefix));
  });
}

template <class Api>
SignalOp HostCalls<Api>::signal_op(int code) const {
  if (is_signal_op<Api>(code)) return to_signal_op<Api>(code);
  return Job::guarded(call_, [&]() -> SignalOp {
    fail(ErrorKind::usage, "PE {0}: {1} is no signal operation; pass {2}_SIGNAL_SET or {2}_SIGNAL_ADD", my_pe(), code,
         std::string_view(Api::kPrefix));
  });
}

template <class Api>
Team HostCalls<Api>::team_of(TeamHandle team) const {
  return Job::guarded(call_, [&] {
    Job::check(context_);
    return team_numbered(Api::team_number(team));
  });
}

template <class Api>
int HostCalls<Api>::split(TeamHandle parent, int start, int stride, int size, TeamHandle* team) const {
  *team = Api::team_handle(kNoTeam);
  return attempt_split<Api>(call_, parent, [&](const Team& whole) {
    *team = Api::team_handle(number_of(railyard::split(whole, start, stride, size).data()));
  });
}

template <class Api>
int HostCalls<Api>::split_2d(TeamHandle parent, int row_length, TeamHandle* row, TeamHandle* column) const {
  *row = *column = Api::team_handle(kNoTeam);
  return attempt_split<Api>(call_, parent, [&](const Team& whole) {
    const Axes axes = railyard::split_2d(whole, row_length);
    *row = Api::team_handle(number_of(axes.row.data()));
    *column = Api::team_handle(number_of(axes.column.data()));
  });
}

template <class Api>
void HostCalls<Api>::destroy_team(TeamHandle team) const {
  Job::guarded(call_, [&] { destroy(team_of(team)); });
  Job::remove_contexts_if([&](std::uintptr_t owner) { return owner == Api::team_number(team); });
}

template <class Api>
typename Api::TeamHandle HostCalls<Api>::context_team() const {
  return Job::guarded(call_, [&] { return Api::team_handle(Job::team_of(context_)); });
}

template <class Api>
int HostCalls<Api>::create_context(TeamHandle team, ContextHandle* context) const {
  *context = {};
  if (!team_of(team)) return Api::kFailure;
  const std::uintptr_t number = Job::add_context(Api::team_number(team));
  if (number == 0) {
    return Job::refuse(call_,
                       fmt::format("{} contexts live; destroy some", Api::kContextNumbers - Job::kFirstHostContext));
  }
  *context = Api::context_handle({number});
  return 0;
}

template <class Api>
void HostCalls<Api>::destroy_context(ContextHandle context) const {
  if (context == ContextHandle{}) return;
  on(context).quiet();
  Job::remove_context(Api::context_of(context));
}

template <class Api>
void HostCalls<Api>::put(void* to, const void* from, std::size_t count, std::size_t width, int pe,
                         bool blocking) const {
  Job::guarded(call_, [&] {
    put_bytes(Api::symmetric(to), from, bytes_of(count, width), Job::world_pe(context_, pe), blocking);
  });
}

template <class Api>
void HostCalls<Api>::get(void* to, const void* from, std::size_t count, std::size_t width, int pe,
                         bool blocking) const {
  Job::guarded(call_, [&] {
    get_bytes(to, Api::symmetric(from), bytes_of(count, width), Job::world_pe(context_, pe), blocking);
  });
}

template <class Api>
void HostCalls<Api>::put_signal(void* to, const void* from, std::size_t count, std::size_t width, std::uint64_t* word,
                                std::uint64_t value, int op, int pe, bool blocking) const {
  const Signal signal{Api::symmetric(word), value, signal_op(op)};
  Job::guarded(call_, [&] {
    put_signal_bytes(Api::symmetric(to), from, bytes_of(count, width), signal, Job::world_pe(context_, pe), blocking);
  });
}

template <class Api>
void HostCalls<Api>::put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                                 int pe) const {
  Job::guarded(call_, [&] {
    detail::put_strided(Api::symmetric(to), from, strides, count, width, Job::world_pe(context_, pe));
  });
}

template <class Api>
void HostCalls<Api>::get_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                                 int pe) const {
  Job::guarded(call_, [&] {
    detail::get_strided(to, Api::symmetric(from), strides, count, width, Job::world_pe(context_, pe));
  });
}

template <class Api>
std::uint64_t HostCalls<Api>::apply(const void* word, WordUpdate change, int pe, bool fetch) const {
  return Job::guarded(
      call_, [&] { return update_any_word(Api::symmetric(word), change, Job::world_pe(context_, pe), fetch); });
}

template <class Api>
std::uint64_t HostCalls<Api>::await(WaitFor condition) const {
  condition.word = Api::symmetric(condition.word);
  return Job::guarded(call_, [&] { return detail::wait_until(condition); });
}

template <class Api>
bool HostCalls<Api>::poll(WaitFor condition) const {
  condition.word = Api::symmetric(condition.word);
  return Job::guarded(call_, [&] { return detail::test(condition); });
}

template <class Api>
std::size_t HostCalls<Api>::scan(WatchFor watch, Quantifier quantifier, std::size_t* indices, bool waits) const {
  watch.first.word = Api::symmetric(watch.first.word);
  return Job::guarded(call_, [&] { return detail::scan(watch, quantifier, indices, waits); });
}

template <class Api>
void HostCalls<Api>::fence() const {
  Job::guarded(call_, [&] {
    Job::check(context_);
    railyard::fence();
  });
}

template <class Api>
void HostCalls<Api>::quiet() const {
  Job::guarded(call_, [&] {
    Job::check(context_);
    railyard::quiet();
  });
}

template <class Api>
int HostCalls<Api>::collective(TeamHandle team, const CollectiveCall& arguments, Combine reduction) const {
  if (is_outsiders_sync<Api>(team, arguments)) return 0;
  Job::guarded(call_, [&] { run_on_host<Api>(team_of(team), arguments, reduction); });
  return 0;
}

template <class Api>
void HostCalls<Api>::collective_on_set(int start, int log_stride, int size, const CollectiveCall& arguments,
                                       Combine reduction) const {
  Job::guarded(call_, [&] {
    Job::check(context_);
    run_on_host<Api>(active_set(start, log_stride, size), arguments, reduction);
  });
}

template <class Api>
int HostCalls<Api>::enqueue_collective(TeamHandle team, const CollectiveCall& arguments, Arithmetic arithmetic,
                                       NativeStream stream) const {
  if (is_outsiders_sync<Api>(team, arguments)) return 0;
  Job::guarded(call_, [&] { detail::enqueue(team_of(team), arguments, arithmetic, stream); });
  return 0;
}

template <class Api>
void HostCalls<Api>::enqueue(const StreamOp& op, NativeStream stream) const {
  Job::guarded(call_, [&] { detail::enqueue(op, stream); });
}

}  // namespace railyard::detail
