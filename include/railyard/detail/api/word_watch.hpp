#pragma once

#include <railyard/types.hpp>

namespace railyard::detail {

/// A Watch of integers of 2, 4 or 8 bytes, as a value that a kernel of the library can take.
struct WordWatch {
  const void* words;
  unsigned width;
  bool is_signed;
  std::size_t count;
  const int* ignored;
  Compare compare;
  std::uint64_t reference;
  const void* references;
};

}  // namespace railyard::detail
