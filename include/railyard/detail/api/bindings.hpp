#pragma once

// What the bindings for other languages need beyond the native API.

#include <memory>
#include <optional>
#include <railyard/detail/entry_points.hpp>

namespace railyard::detail {

/// A collective on a stream, or with none on the host. A reduction has an `arithmetic`. Hosts that differ in
/// `digest` get an error.
RAILYARD_API void run_collective(const Team& team, const CollectiveCall& call, std::optional<Arithmetic> arithmetic,
                                 std::optional<NativeStream> stream, unsigned digest = 0);

/// The program's part of the heap.
struct HeapExtent {
  std::byte* start;
  std::size_t capacity;
  int gpu;  ///< As the GPU's runtime numbers it; -1 on the CPU target.
};

RAILYARD_API HeapExtent heap_extent();

/// From now on, a thread that waits long for another PE or for a stream calls `is_interrupted` many times a second. If
/// that returns true, the call throws. That ends the job if the call is a collective.
RAILYARD_API void set_interrupt_hook(bool (*is_interrupted)());

/// From now on, an allocation or a long wait calls `lines` on its own thread, to learn its place in the program.
RAILYARD_API void set_call_site_hook(std::string (*lines)());

/// Waits for all streams of the PE's GPU.
RAILYARD_API void synchronize_device();

/// As finalize(), but the heap and the mappings of the peers' host memory last as long as `keeper`, even if the call
/// fails.
RAILYARD_API void finalize_keeping_memory(std::shared_ptr<void>& keeper);

}  // namespace railyard::detail
