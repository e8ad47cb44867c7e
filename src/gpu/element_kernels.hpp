#pragma once

// The library's own kernels for a stream's operations on single elements, from stream_kernels.cpp.

#include <railyard/detail/api/word_watch.hpp>
#include <railyard/detail/protocol.hpp>

namespace railyard {

struct StridedTransfer {
  bool is_put;
  void* to;
  const void* from;
  Strides strides;
  std::size_t count;
  std::size_t width;
  int pe;
};

void launch_strided(const detail::HandleData& handle, const StridedTransfer& transfer, NativeStream stream);

/// Puts the low `width` bytes of the value.
void launch_put_value(const detail::HandleData& handle, void* to, std::uint64_t value, unsigned width, int pe,
                      NativeStream stream);

/// Holds the stream until each word has compared true.
void launch_wait_for_words(const detail::HandleData& handle, const detail::WordWatch& watch, NativeStream stream);

}  // namespace railyard
