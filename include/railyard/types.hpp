#pragma once

#if __cplusplus < 202002L
#error "Railyard's headers need C++20; add -std=c++20 after any other -std"
#endif

#include <cstddef>
#include <cstdint>

#if defined(__HIPCC__) || defined(__CUDACC__)
#define RAILYARD_ANYWHERE __attribute__((host)) __attribute__((device)) inline
#else
#define RAILYARD_ANYWHERE inline
#endif

namespace railyard {

enum class Compare : std::uint8_t { eq, ne, gt, ge, lt, le };

/// What an atomic does to its word. The bitwise ones act on the bits of any type.
enum class Atomic : std::uint8_t { set, add, bit_and, bit_or, bit_xor };

enum class SignalOp : std::uint8_t { set, add };

/// An update of a symmetric word, which the target sees only after the data that it goes with.
struct Signal {
  std::uint64_t* word;
  std::uint64_t value;
  SignalOp op = SignalOp::set;
};

/// From one element of a transfer to the next, in elements. Either may be 0 or negative, and at most 2^40 in size.
struct Strides {
  std::ptrdiff_t to = 1;
  std::ptrdiff_t from = 1;
};

/// Words of the PE's own heap to wait on or to test.
template <class T>
struct Watch {
  const T* words;
  std::size_t count;
  Compare compare;
  T reference{};
  const T* references = nullptr;  ///< One for each word, in place of `reference`.
  const int* ignored = nullptr;   ///< Leaves out each word whose element is not 0.
};

/// A hipStream_t, a cudaStream_t or a stream of the CPU target. Null is the default stream.
using NativeStream = void*;

}  // namespace railyard
