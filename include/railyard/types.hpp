#pragma once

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

/// A hipStream_t, a cudaStream_t or a stream of the CPU target. Null is the default stream.
using NativeStream = void*;

}  // namespace railyard
