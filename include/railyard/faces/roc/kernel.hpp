#pragma once

// What rocSHMEM's calls do in a kernel. Those that the host has too have the names and arguments of host.hpp.

#include <railyard/faces/roc/job.hpp>

// On the CPU target the compiler decides: a program may make hundreds of calls, and each is large.
#if defined(__HIPCC__) || defined(__CUDACC__)
#define RAILYARD_ROC_DEVICE RAILYARD_DEVICE
#else
#define RAILYARD_ROC_DEVICE inline
#endif

namespace railyard::roc::kernel {

RAILYARD_ROC_DEVICE int my_pe() { return job().my_pe(); }
RAILYARD_ROC_DEVICE int n_pes() { return job().n_pes(); }
RAILYARD_ROC_DEVICE void* ptr(const void* symmetric, int pe) { return job().ptr(const_cast<void*>(symmetric), pe); }

template <class Handle>
RAILYARD_ROC_DEVICE int member_in(Handle handle) {
  return job().team_of(handle).my_pe();
}

template <class Handle>
RAILYARD_ROC_DEVICE int size_of(Handle handle) {
  return job().team_of(handle).n_pes();
}

RAILYARD_ROC_DEVICE int translate(TeamHandle from, int member, TeamHandle to) {
  return job().team_of(from).translate(member, job().team_of(to));
}

/// Every thread stores, since the variable may be __shared__ or each one's own.
RAILYARD_ROC_DEVICE int create_context(TeamHandle team, Context* context) {
  const bool exists = static_cast<bool>(job().team_of(team));
  *context = {exists ? reinterpret_cast<void*>(kKernelsContext) : nullptr, team == world_handle() ? nullptr : team};
  Block::sync();
  return exists ? rocshmem::ROCSHMEM_SUCCESS : -1;
}

RAILYARD_ROC_DEVICE void destroy_context(Context* context) {
  job().quiet<Block>();
  *context = {};
  Block::sync();
}

template <class Group = Thread>
RAILYARD_ROC_DEVICE void put(Context context, void* to, const void* from, std::size_t count, std::size_t width, int pe,
                             bool blocking) {
  job().put_bytes<Group>(to, from, count * width, job().world_pe(context, pe), blocking);
}

template <class Group = Thread>
RAILYARD_ROC_DEVICE void get(Context context, void* to, const void* from, std::size_t count, std::size_t width, int pe,
                             bool blocking) {
  job().get_bytes<Group>(to, from, count * width, job().world_pe(context, pe), blocking);
}

template <class Group = Thread>
RAILYARD_ROC_DEVICE void put_signal(Context context, void* to, const void* from, std::size_t count, std::size_t width,
                                    std::uint64_t* word, std::uint64_t value, int op, int pe, bool blocking) {
  const Signal signal{word, value, job().signal_op(op)};
  put<Group>(context, to, from, count, width, pe, blocking);
  if (Group::rank() == 0) job().send_signal(signal, job().world_pe(context, pe));
}

template <class T>
RAILYARD_ROC_DEVICE void p(Context context, T* to, T value, int pe) {
  job().p(to, value, job().world_pe(context, pe));
}

template <class T>
RAILYARD_ROC_DEVICE T g(Context context, const T* from, int pe) {
  return job().g(from, job().world_pe(context, pe));
}

template <class T>
RAILYARD_ROC_DEVICE void update(Context context, T* word, Atomic op, detail::Given<T> value, int pe) {
  job().atomic(word, op, value, job().world_pe(context, pe));
}

template <class T>
RAILYARD_ROC_DEVICE T fetch_update(Context context, T* word, Atomic op, detail::Given<T> value, int pe) {
  return job().fetch_atomic(word, op, value, job().world_pe(context, pe));
}

template <class T>
RAILYARD_ROC_DEVICE T swap_if(Context context, T* word, T expected, T desired, int pe) {
  return job().compare_swap(word, expected, desired, job().world_pe(context, pe));
}

template <class T>
RAILYARD_ROC_DEVICE T load(Context context, T* word, int pe) {
  return job().atomic_load(word, job().world_pe(context, pe));
}

template <class T>
RAILYARD_ROC_DEVICE void wait(const T* word, int code, T reference) {
  job().wait_until(word, job().comparison(code), reference);
}

template <class T>
RAILYARD_ROC_DEVICE bool test(const T* word, int code, T reference) {
  return job().test(word, job().comparison(code), reference);
}

template <class T>
RAILYARD_ROC_DEVICE std::size_t wait_many(detail::Quantifier quantifier, const T* words, std::size_t count,
                                          std::size_t* indices, const int* ignored, int code,
                                          detail::Given<T> reference, const detail::Given<T>* references) {
  const Watch<T> watch{words, count, job().comparison(code), reference, references, ignored};
  if (quantifier == detail::Quantifier::any) return job().wait_any(watch);
  if (quantifier == detail::Quantifier::some) return job().wait_some(watch, indices);
  job().wait_all(watch);
  return 0;
}

/// A group's threads all get one value.
template <class Group = Thread>
RAILYARD_ROC_DEVICE std::uint64_t fetch_signal(const std::uint64_t* word) {
  if constexpr (std::is_same_v<Group, Thread>) {
    job().give_way();
    return job().wait_until(word, Compare::ge, 0);
  } else {
    __shared__ std::uint64_t values[1024 / target::kWaveSize];
    std::uint64_t& value = values[std::is_same_v<Group, Wave> ? Wave::index() : 0];
    Group::sync();
    if (Group::rank() == 0) value = fetch_signal(word);
    Group::sync();
    return value;
  }
}

RAILYARD_ROC_DEVICE void fence(Context context) {
  job().check(context);
  job().fence();
}

RAILYARD_ROC_DEVICE void quiet(Context context) {
  job().check(context);
  job().quiet();
}

RAILYARD_ROC_DEVICE void fence_system(Context /*context*/) { target::complete(); }

template <class Group = Thread>
RAILYARD_ROC_DEVICE int collective(Context context, TeamHandle team, const detail::CollectiveCall& call) {
  job().check(context);
  job().check(call);
  detail::run_collective<Group>(job(), job().live_team(team), call);
  return rocshmem::ROCSHMEM_SUCCESS;
}

template <class Group>
RAILYARD_ROC_DEVICE int reduce(Context context, TeamHandle team, const detail::CollectiveCall& call,
                               detail::Arithmetic arithmetic) {
  job().check(context);
  job().check(call);
  detail::reduce_numbers<Group>(job(), job().live_team(team), call, arithmetic);
  return rocshmem::ROCSHMEM_SUCCESS;
}

}  // namespace railyard::roc::kernel

#undef RAILYARD_ROC_DEVICE
