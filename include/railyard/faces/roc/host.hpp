#pragma once

// What rocSHMEM's calls do on the host. `call` is the name for an error, which ends the job.

#include <railyard/detail/arithmetic.hpp>
#include <railyard/detail/entry_points.hpp>
#include <railyard/faces/rocshmem/rocshmem/rocshmem_common.hpp>

namespace railyard::roc::host {

using Call = const char*;

// lifetime.cpp

RAILYARD_API void init(Call call, const void* mpi_comm);
RAILYARD_API int init_with(Call call, unsigned flags, const rocshmem::rocshmem_init_attr_t* attributes);
RAILYARD_API int make_id(Call call, rocshmem::rocshmem_uniqueid_t* id);
RAILYARD_API void finalize(Call call);
[[noreturn]] RAILYARD_API void exit_all(Call call, int status);
RAILYARD_API void report_no_statistics(Call call);

/// Outside a job these two give what the launcher says.
RAILYARD_API int my_pe(Call call);
RAILYARD_API int n_pes(Call call);

// memory.cpp

RAILYARD_API void* allocate(Call call, std::size_t bytes, std::size_t alignment);
RAILYARD_API void* allocate_zeroed(Call call, std::size_t count, std::size_t width);
RAILYARD_API void deallocate(Call call, void* symmetric);
RAILYARD_API void* ptr(Call call, const void* symmetric, int pe);
RAILYARD_API int register_buffer(Call call, void* start, std::size_t bytes);
RAILYARD_API int unregister_buffer(Call call, void* start);
RAILYARD_API void unregister_buffers(Call call);
RAILYARD_API void* register_symmetric(Call call, void* start, std::size_t bytes);

// handles.cpp

RAILYARD_API int create_context(Call call, Context* context);
RAILYARD_API void destroy_context(Call call, Context context);
RAILYARD_API Team team_of(Call call, TeamHandle team);
RAILYARD_API Team team_of(Call call, Context context);
RAILYARD_API int split(Call call, TeamHandle parent, int start, int stride, int size, TeamHandle* team);
RAILYARD_API int split_2d(Call call, TeamHandle parent, int row_length, TeamHandle* row, TeamHandle* column);
RAILYARD_API void destroy_team(Call call, TeamHandle team);

template <class Handle>
int member_in(Call call, Handle handle) {
  return team_of(call, handle).my_pe();
}

template <class Handle>
int size_of(Call call, Handle handle) {
  return team_of(call, handle).n_pes();
}

inline int translate(Call call, TeamHandle from, int member, TeamHandle to) {
  return team_of(call, from).translate(member, team_of(call, to));
}

// operations.cpp

RAILYARD_API void put(Call call, Context context, void* to, const void* from, std::size_t count, std::size_t width,
                      int pe, bool blocking);
RAILYARD_API void get(Call call, Context context, void* to, const void* from, std::size_t count, std::size_t width,
                      int pe, bool blocking);
RAILYARD_API void put_signal(Call call, Context context, void* to, const void* from, std::size_t count,
                             std::size_t width, std::uint64_t* word, std::uint64_t value, int op, int pe,
                             bool blocking);
RAILYARD_API std::uint64_t apply(Call call, Context context, const void* word, detail::WordUpdate update, int pe,
                                 bool fetch);
RAILYARD_API Compare comparison(Call call, int code);
RAILYARD_API std::uint64_t await(Call call, const detail::WaitFor& wait);
RAILYARD_API bool poll(Call call, const detail::WaitFor& wait);
RAILYARD_API std::size_t await(Call call, const detail::WatchFor& watch, detail::Quantifier quantifier,
                               std::size_t* indices);
RAILYARD_API void fence(Call call, Context context);
RAILYARD_API void quiet(Call call, Context context);

RAILYARD_API int collective(Call call, Context context, TeamHandle team, const detail::CollectiveCall& arguments,
                            detail::Combine combine = nullptr);
RAILYARD_API void collective_on_set(Call call, Context context, int start, int log_stride, int size,
                                    const detail::CollectiveCall& arguments, detail::Combine combine = nullptr);

RAILYARD_API void enqueue(Call call, const detail::StreamOp& op, NativeStream stream);
RAILYARD_API SignalOp signal_op(Call call, int code);
RAILYARD_API int enqueue_collective(Call call, Context context, TeamHandle team,
                                    const detail::CollectiveCall& arguments, detail::Arithmetic arithmetic,
                                    NativeStream stream);

template <class T>
void p(Call call, Context context, T* to, T value, int pe) {
  put(call, context, to, &value, 1, sizeof value, pe, true);
}

template <class T>
T g(Call call, Context context, const T* from, int pe) {
  T value{};
  get(call, context, &value, from, 1, sizeof value, pe, true);
  return value;
}

template <class T>
void update(Call call, Context context, T* word, Atomic op, detail::Given<T> value, int pe) {
  apply(call, context, word, detail::update_of(op, value), pe, false);
}

template <class T>
T fetch_update(Call call, Context context, T* word, Atomic op, detail::Given<T> value, int pe) {
  return detail::from_word<T>(apply(call, context, word, detail::update_of(op, value), pe, true));
}

template <class T>
T swap_if(Call call, Context context, T* word, T expected, T desired, int pe) {
  return detail::from_word<T>(apply(call, context, word, detail::compare_swap_of(expected, desired), pe, true));
}

template <class T>
T load(Call call, Context context, T* word, int pe) {
  return detail::from_word<T>(apply(call, context, word, detail::load_of<T>(), pe, true));
}

template <class T>
void wait(Call call, const T* word, int code, T reference) {
  await(call, detail::wait_for(word, comparison(call, code), reference));
}

template <class T>
bool test(Call call, const T* word, int code, T reference) {
  return poll(call, detail::wait_for(word, comparison(call, code), reference));
}

template <class T>
std::size_t wait_many(Call call, detail::Quantifier quantifier, const T* words, std::size_t count, std::size_t* indices,
                      const int* ignored, int code, detail::Given<T> reference, const detail::Given<T>* references) {
  const Watch<T> watch{words, count, comparison(call, code), reference, references, ignored};
  return await(call, detail::watch_for(watch), quantifier, indices);
}

inline std::uint64_t fetch_signal(Call call, const std::uint64_t* word) {
  return await(call, detail::wait_for<std::uint64_t>(word, Compare::ge, 0));
}

// modules.cpp

/// The kernels of one translation unit, which find the job in a constant of their own. While this lives, the library
/// fills the constant in: during init, or for a unit that is loaded later, at the host's next call.
class RAILYARD_API Module {
 public:
  /// Gives the constant's address, and returns the GPU runtime's status.
  using Locate = int (*)(void** constant);

  explicit Module(Locate locate);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();
};

/// For a hipModule_t or a CUmodule that the program has loaded itself.
RAILYARD_API int init_module(Call call, void* module);

}  // namespace railyard::roc::host

namespace railyard::roc {

/// Outside a job. No PE is mapped, so that a kernel which runs too early fails and does not write to itself.
inline constexpr detail::HandleData kNoJob = [] {
  detail::HandleData data{};
  data.abi = detail::kAbi;
  for (std::int64_t& offset : data.near_offsets) offset = detail::kUnmapped;
  data.pe = -1;
  return data;
}();

/// The one constant of the CPU target.
RAILYARD_API extern detail::HandleData cpu_job;

}  // namespace railyard::roc
