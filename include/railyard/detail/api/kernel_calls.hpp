#pragma once

#include <railyard/detail/api/kernel_job.hpp>

// On the CPU target the compiler decides what to inline: a program may make hundreds of calls, and each is large.
#if defined(__HIPCC__) || defined(__CUDACC__)
#define RAILYARD_CALL RAILYARD_DEVICE
#else
#define RAILYARD_CALL inline
#endif

namespace railyard::detail {

/// What an API's calls do in a kernel: the `core` of rows.h. A member that HostCalls has too takes the same arguments.
/// A bad handle or code ends the job.
template <class Api, class Group>
class KernelCalls {
 public:
  using TeamHandle = typename Api::TeamHandle;
  using ContextHandle = typename Api::ContextHandle;

  RAILYARD_CALL explicit KernelCalls(ApiContext context = {}) : context_(context) {}

  RAILYARD_CALL KernelCalls on(ContextHandle context) const { return KernelCalls(Api::context_of(context)); }

  RAILYARD_CALL int my_pe() const { return kernel_job().my_pe(); }
  RAILYARD_CALL int n_pes() const { return kernel_job().n_pes(); }
  RAILYARD_CALL void* ptr(const void* symmetric, int pe) const {
    return kernel_job().ptr(const_cast<void*>(symmetric), pe);
  }

  /// As ptr(), at the cost of a few loads, for an address that may not be symmetric.
  RAILYARD_CALL void* ptr_if_symmetric(const void* address, int pe) const {
    const DeviceState* const state = kernel_job().data().state;
    return in_heap(state, address) || offsets_of_buffer(state, address, 1) != nullptr ? ptr(address, pe) : nullptr;
  }

  RAILYARD_CALL Team team_of(TeamHandle team) const {
    const std::uintptr_t number = Api::team_number(team);
    return number != kNoTeam ? Team(kernel_job().live_team(number)) : Team();
  }

  RAILYARD_CALL void* multicast_ptr(TeamHandle team, const void* symmetric) const {
    const HandleData& job = kernel_job().data();
    return in_heap(job.state, symmetric) ? multicast_address(job, team_of(team).data(), symmetric) : nullptr;
  }

  /// Ends the PE's kernels. The host ends the job when it learns of that.
  RAILYARD_CALL void exit_all(int status) const { kernel_job().require(false, kExitRequest, status); }

  RAILYARD_CALL TeamHandle context_team() const {
    check_context();
    return Api::team_handle(context_.team != 0 ? context_.team : kWorldTeam);
  }

  /// Every thread stores the handle, since the variable may be __shared__ or each thread's own.
  RAILYARD_CALL int create_context(TeamHandle team, ContextHandle* context) const {
    const bool exists = static_cast<bool>(team_of(team));
    const std::uintptr_t number = Api::team_number(team);
    const std::uintptr_t invalid = Api::context_of({}).number;
    *context = Api::context_handle({exists ? kKernelContext : invalid, number == kWorldTeam ? 0 : number});
    Group::sync();
    return exists ? 0 : -1;
  }

  RAILYARD_CALL void destroy_context(ContextHandle* context) const {
    kernel_job().quiet<Group>();
    *context = {};
    Group::sync();
  }

  RAILYARD_CALL void put(void* to, const void* from, std::size_t count, std::size_t width, int pe,
                         bool blocking) const {
    kernel_job().put_bytes<Group>(to, from, count * width, world_pe(pe), blocking);
  }

  RAILYARD_CALL void get(void* to, const void* from, std::size_t count, std::size_t width, int pe,
                         bool blocking) const {
    kernel_job().get_bytes<Group>(to, from, count * width, world_pe(pe), blocking);
  }

  RAILYARD_CALL void put_signal(void* to, const void* from, std::size_t count, std::size_t width, std::uint64_t* word,
                                std::uint64_t value, int op, int pe, bool blocking) const {
    kernel_job().require(is_signal_op<Api>(op), Fault::bad_operation, op);
    const Signal signal{word, value, to_signal_op<Api>(op)};
    put(to, from, count, width, pe, blocking);
    if (Group::rank() == 0) kernel_job().send_signal(signal, world_pe(pe), to, from, count * width);
  }

  RAILYARD_CALL void signal(std::uint64_t* word, std::uint64_t value, int op, int pe) const {
    kernel_job().require(is_signal_op<Api>(op), Fault::bad_operation, op);
    kernel_job().send_signal({word, value, to_signal_op<Api>(op)}, world_pe(pe), word, nullptr, 0);
  }

  RAILYARD_CALL void put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                                 int pe) const {
    kernel_job().move_strided<Group>(true, to, from, strides, count, width, world_pe(pe));
  }

  RAILYARD_CALL void get_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                                 int pe) const {
    kernel_job().move_strided<Group>(false, to, from, strides, count, width, world_pe(pe));
    quiet();
  }

  template <class T>
  RAILYARD_CALL void p(T* to, T value, int pe) const {
    kernel_job().p(to, value, world_pe(pe));
  }

  template <class T>
  RAILYARD_CALL T g(const T* from, int pe) const {
    return kernel_job().g(from, world_pe(pe));
  }

  template <class T>
  RAILYARD_CALL void update(T* word, Atomic op, Given<T> value, int pe) const {
    kernel_job().atomic(word, op, value, world_pe(pe));
  }

  template <class T>
  RAILYARD_CALL T fetch_update(T* word, Atomic op, Given<T> value, int pe) const {
    return kernel_job().fetch_atomic(word, op, value, world_pe(pe));
  }

  template <class T>
  RAILYARD_CALL T compare_swap(T* word, T expected, T desired, int pe) const {
    return kernel_job().compare_swap(word, expected, desired, world_pe(pe));
  }

  template <class T>
  RAILYARD_CALL T load(const T* word, int pe) const {
    return kernel_job().atomic_load(word, world_pe(pe));
  }

  template <class T>
  RAILYARD_CALL T wait(const T* word, int code, T reference) const {
    return kernel_job().wait_until(word, comparison(code), reference);
  }

  template <class T>
  RAILYARD_CALL bool test(const T* word, int code, T reference) const {
    return kernel_job().test(word, comparison(code), reference);
  }

  template <class T>
  RAILYARD_CALL std::size_t wait_many(Quantifier quantifier, const T* words, std::size_t count, std::size_t* indices,
                                      const int* ignored, int code, Given<T> reference,
                                      const Given<T>* references) const {
    const Watch<T> watch{words, count, comparison(code), reference, references, ignored};
    if (quantifier == Quantifier::any) return kernel_job().wait_any(watch);
    if (quantifier == Quantifier::some) return kernel_job().wait_some(watch, indices);
    kernel_job().wait_all(watch);
    return 0;
  }

  template <class T>
  RAILYARD_CALL std::size_t test_many(Quantifier quantifier, const T* words, std::size_t count, std::size_t* indices,
                                      const int* ignored, int code, Given<T> reference,
                                      const Given<T>* references) const {
    const Watch<T> watch{words, count, comparison(code), reference, references, ignored};
    if (quantifier == Quantifier::any) return kernel_job().test_any(watch);
    if (quantifier == Quantifier::some) return kernel_job().test_some(watch, indices);
    return kernel_job().test_all(watch) ? 1 : 0;
  }

  /// All threads of the group get the same value.
  RAILYARD_CALL std::uint64_t fetch_signal(const std::uint64_t* word) const {
    if constexpr (std::is_same_v<Group, Thread>) {
      kernel_job().yield();
      return kernel_job().wait_until(word, Compare::ge, 0);
    } else {
      __shared__ std::uint64_t values[1024 / target::kWaveSize];
      std::uint64_t& value = values[std::is_same_v<Group, Wave> ? Wave::index() : 0];
      Group::sync();
      if (Group::rank() == 0) value = KernelCalls<Api, Thread>().fetch_signal(word);
      Group::sync();
      return value;
    }
  }

  RAILYARD_CALL void fence() const {
    check_context();
    kernel_job().fence<Group>();
  }

  RAILYARD_CALL void quiet() const {
    check_context();
    kernel_job().quiet<Group>();
  }

  /// The collectives return 0, for the calls that have a status.
  RAILYARD_CALL int collective(TeamHandle team, const CollectiveCall& call) const {
    run_collective<Group>(kernel_job(), checked_team(team, call), call);
    return 0;
  }

  RAILYARD_CALL int reduce(TeamHandle team, const CollectiveCall& call, Arithmetic arithmetic) const {
    reduce_numbers<Group>(kernel_job(), checked_team(team, call), call, arithmetic);
    return 0;
  }

 private:
  RAILYARD_CALL void check_context() const {
    kernel_job().require(context_.number < Api::kContextNumbers, Fault::bad_context);
  }

  RAILYARD_CALL int world_pe(int pe) const {
    check_context();
    if (context_.team == 0) return pe;
    const int found = Team(kernel_job().live_team(context_.team)).world_pe(pe);
    kernel_job().require(found >= 0, Fault::pe_outside_team, pe);
    return found;
  }

  RAILYARD_CALL Compare comparison(int code) const {
    kernel_job().require(is_comparison<Api>(code), Fault::bad_operation, code);
    return to_comparison<Api>(code);
  }

  /// Where an API's counts are ints, a negative one arrives here as a huge one.
  RAILYARD_CALL const TeamData& checked_team(TeamHandle team, const CollectiveCall& call) const {
    check_context();
    kernel_job().require(call.count <= Api::kMaxCollectiveCount, Fault::outside_heap, my_pe());
    return kernel_job().live_team(Api::team_number(team));
  }

  ApiContext context_;
};

}  // namespace railyard::detail

#undef RAILYARD_CALL
