#pragma once

#include <railyard/detail/api/handles.hpp>
#include <railyard/detail/arithmetic.hpp>
#include <railyard/detail/entry_points.hpp>

namespace railyard::detail {

template <class Api>
class ImplicitJob;

/// What an API's calls do on the host: the `core` of rows.h. Nothing here throws. An error ends the job, unless the
/// member returns a status. The API's library instantiates the members that src/api/core/host_calls.hpp defines.
template <class Api>
class HostCalls {
 public:
  using TeamHandle = typename Api::TeamHandle;
  using ContextHandle = typename Api::ContextHandle;

  /// `call` is the name that the program used, for messages.
  explicit HostCalls(const char* call, ApiContext context = {}) : call_(call), context_(context) {}

  const char* call() const { return call_; }
  HostCalls on(ContextHandle context) const { return HostCalls(call_, Api::context_of(context)); }

  Compare comparison(int code) const;
  SignalOp signal_op(int code) const;

  Team team_of(TeamHandle team) const;
  int split(TeamHandle parent, int start, int stride, int size, TeamHandle* team) const;
  int split_2d(TeamHandle parent, int row_length, TeamHandle* row, TeamHandle* column) const;

  /// Also destroys the contexts that the host has created on the team.
  void destroy_team(TeamHandle team) const;

  TeamHandle context_team() const;
  int create_context(TeamHandle team, ContextHandle* context) const;

  /// Starts with a quiet. The invalid handle is ignored.
  void destroy_context(ContextHandle context) const;

  void put(void* to, const void* from, std::size_t count, std::size_t width, int pe, bool blocking) const;
  void get(void* to, const void* from, std::size_t count, std::size_t width, int pe, bool blocking) const;
  void put_signal(void* to, const void* from, std::size_t count, std::size_t width, std::uint64_t* word,
                  std::uint64_t value, int op, int pe, bool blocking) const;
  void put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width, int pe) const;
  void get_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width, int pe) const;
  std::uint64_t apply(const void* word, WordUpdate change, int pe, bool fetch) const;
  std::uint64_t await(WaitFor condition) const;
  bool poll(WaitFor condition) const;
  std::size_t scan(WatchFor watch, Quantifier quantifier, std::size_t* indices, bool waits) const;
  void fence() const;
  void quiet() const;

  /// The collectives return 0, for the calls that have a status.
  int collective(TeamHandle team, const CollectiveCall& arguments, Combine reduction = {}) const;
  void collective_on_set(int start, int log_stride, int size, const CollectiveCall& arguments,
                         Combine reduction = {}) const;
  int enqueue_collective(TeamHandle team, const CollectiveCall& arguments, Arithmetic arithmetic,
                         NativeStream stream) const;
  void enqueue(const StreamOp& op, NativeStream stream) const;

  // The typed calls, over the members above.

  template <class T>
  void p(T* to, T value, int pe) const {
    put(to, &value, 1, sizeof value, pe, true);
  }

  template <class T>
  T g(const T* from, int pe) const {
    T value{};
    get(&value, from, 1, sizeof value, pe, true);
    return value;
  }

  template <class T>
  void update(T* word, Atomic op, Given<T> value, int pe) const {
    apply(word, update_of(op, value), pe, false);
  }

  template <class T>
  T fetch_update(T* word, Atomic op, Given<T> value, int pe) const {
    return from_word<T>(apply(word, update_of(op, value), pe, true));
  }

  template <class T>
  T compare_swap(T* word, T expected, T desired, int pe) const {
    return from_word<T>(apply(word, compare_swap_of(expected, desired), pe, true));
  }

  template <class T>
  T load(const T* word, int pe) const {
    return from_word<T>(apply(word, load_of<T>(), pe, true));
  }

  template <class T>
  T wait(const T* word, int code, Given<T> reference) const {
    return from_word<T>(await(wait_for(word, comparison(code), reference)));
  }

  template <class T>
  bool test(const T* word, int code, T reference) const {
    return poll(wait_for(word, comparison(code), reference));
  }

  template <class T>
  std::size_t wait_many(Quantifier quantifier, const T* words, std::size_t count, std::size_t* indices,
                        const int* ignored, int code, Given<T> reference, const Given<T>* references) const {
    return scan({wait_for(words, comparison(code), reference), count, references, ignored}, quantifier, indices, true);
  }

  template <class T>
  std::size_t test_many(Quantifier quantifier, const T* words, std::size_t count, std::size_t* indices,
                        const int* ignored, int code, Given<T> reference, const Given<T>* references) const {
    return scan({wait_for(words, comparison(code), reference), count, references, ignored}, quantifier, indices, false);
  }

  std::uint64_t fetch_signal(const std::uint64_t* word) const { return wait(word, Api::kGe, 0); }

 private:
  using Job = ImplicitJob<Api>;

  const char* call_;
  ApiContext context_;
};

}  // namespace railyard::detail
