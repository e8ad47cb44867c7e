#pragma once

// The byte-level calls behind the typed host API, and the table that lets it inline the direct route.

#include <railyard/detail/arithmetic.hpp>
#include <railyard/detail/scan.hpp>
#include <railyard/error.hpp>

namespace railyard::detail {

/// `pe_count` is 0 unless a job runs and the host can address its heaps.
struct HostRoutes {
  const RouteEntry* routes;
  std::uintptr_t heap;
  std::size_t extent;  ///< The allocated part of the heap ends here. Grows under other threads' eyes.
  unsigned pe_count;
};

RAILYARD_API extern HostRoutes host_routes;

/// The route, if the arguments are good and the host itself may take it. All else is the library's to handle.
inline const RouteEntry* host_route(const void* symmetric, std::size_t bytes, int pe) {
  const std::size_t at = reinterpret_cast<std::uintptr_t>(symmetric) - host_routes.heap;
  const std::size_t extent = __atomic_load_n(&host_routes.extent, __ATOMIC_RELAXED);
  const bool good = static_cast<unsigned>(pe) < host_routes.pe_count && at <= extent && bytes <= extent - at;
  return good && is_mapped(host_routes.routes[pe].offset) ? &host_routes.routes[pe] : nullptr;
}

/// Saturates, so that an absurd count is refused as too large instead of wrapping round.
inline std::size_t bytes_of(std::size_t count, std::size_t width) {
  std::size_t bytes = 0;
  return __builtin_mul_overflow(count, width, &bytes) ? SIZE_MAX : bytes;
}

template <class T>
std::size_t bytes_of(std::size_t count) {
  return bytes_of(count, sizeof(T));
}

/// Decides whether the word that a wait has read ends it.
using Condition = bool (*)(std::uint64_t word, Compare compare, std::uint64_t reference);

struct WaitFor {
  const void* word;
  unsigned width;
  Condition condition;
  Compare compare;
  std::uint64_t reference;
};

template <Scalar T>
WaitFor wait_for(const T* word, Compare compare, T reference) {
  const Condition condition = [](std::uint64_t seen, Compare how, std::uint64_t wanted) {
    return holds(from_word<T>(seen), how, from_word<T>(wanted));
  };
  return {word, sizeof(T), condition, compare, to_word(reference)};
}

/// A Watch of any type. `first` has the one reference.
struct WatchFor {
  WaitFor first;
  std::size_t count;
  const void* references;
  const int* ignored;
};

template <Scalar T>
WatchFor watch_for(const Watch<T>& watch) {
  return {wait_for(watch.words, watch.compare, watch.reference), watch.count, watch.references, watch.ignored};
}

struct Combine {
  /// Reduces two or more sources. `to` may be the first of them.
  void (*apply)(void* to, const void* const* sources, int source_count, std::size_t count) = nullptr;
  unsigned tag = 0;  ///< From tag_of().
};

/// A program's own type may have no default constructor.
template <class T, std::size_t Count>
union Uninitialised {
  Uninitialised() {}  // NOLINT(modernize-use-equals-default): that would need one
  T values[Count];
};

/// It works block by block: with a fixed count and results that alias nothing, each loop becomes vector code.
template <class T, class Reduction>
void combine_on_host(void* to, const void* const* sources, int source_count, std::size_t count) {
  using Result = Accumulator<T, Reduction>;
  constexpr std::size_t kBlock = sizeof(Result) <= 16 ? 128 : 1;
  const auto combine_block = [=](std::size_t first, auto size) {
    Uninitialised<Result, kBlock> block;
    const auto part_of = [=](int source) { return static_cast<const T*>(sources[source]) + first; };
    const T* next = part_of(0);
    for (std::size_t i = 0; i < size; ++i) block.values[i] = static_cast<Result>(next[i]);
    for (int source = 1; source < source_count; ++source) {
      next = part_of(source);
      for (std::size_t i = 0; i < size; ++i) {
        block.values[i] = Reduction()(block.values[i], static_cast<Result>(next[i]));
      }
    }
    T* const out = static_cast<T*>(to) + first;
    for (std::size_t i = 0; i < size; ++i) out[i] = static_cast<T>(block.values[i]);
  };
  std::size_t first = 0;
  for (; count - first >= kBlock; first += kBlock) combine_block(first, std::integral_constant<std::size_t, kBlock>());
  combine_block(first, count % kBlock);
}

template <class T, class Reduction>
Combine combine() {
  return {combine_on_host<T, Reduction>, tag_of<T, Reduction>()};
}

/// One operation that a kernel of the library runs on a stream.
struct StreamOp {
  enum class Kind : std::uint8_t { put, put_signal, get, wait, quiet, barrier, atomic };

  Kind kind;
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t bytes = 0;
  int pe = 0;
  Signal signal{};  ///< For a wait: its word and reference.
  Compare compare = Compare::eq;
  WordUpdate update{};  ///< Of `to`, on behalf of the host. The old word goes to KernelStatus::fetched.
};

RAILYARD_API void* allocate(std::size_t bytes, std::size_t alignment);
RAILYARD_API void* mapped_address(const void* symmetric, int pe);
RAILYARD_API void put(void* to, const void* from, std::size_t bytes, int pe, bool blocking);
RAILYARD_API void get(void* to, const void* from, std::size_t bytes, int pe, bool blocking);
RAILYARD_API void put_signal(void* to, const void* from, std::size_t bytes, Signal signal, int pe, bool blocking);
RAILYARD_API std::uint64_t atomic(const void* word, WordUpdate update, int pe, bool fetch);
RAILYARD_API std::uint64_t wait_until(const WaitFor& wait);
RAILYARD_API bool test(const WaitFor& wait);
RAILYARD_API std::size_t scan(const WatchFor& watch, Quantifier quantifier, std::size_t* indices, bool waits);
RAILYARD_API void put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                              int pe);
RAILYARD_API void get_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                              int pe);
RAILYARD_API void collective(const Team& team, const CollectiveCall& call, Combine combine = {});
RAILYARD_API void enqueue(const StreamOp& op, NativeStream stream);
RAILYARD_API void enqueue(const Team& team, const CollectiveCall& call, Arithmetic arithmetic, NativeStream stream);
RAILYARD_API const HandleData& handle_data();

/// Throws unless a job runs and has not failed.
RAILYARD_API void require_job(const char* call);

}  // namespace railyard::detail
