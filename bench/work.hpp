#pragma once

#include <cstddef>
#include <cstdint>

namespace railyard::bench {

enum class Operation { ping_pong, signal_ping_pong, g, fetch_add, p_neighbouring, p_scattered, put, get };

inline bool is_rate(Operation operation) {
  return operation == Operation::p_neighbouring || operation == Operation::p_scattered;
}

inline constexpr std::size_t kRateWords = 1 << 17;
inline constexpr std::uint64_t kScatter = 40503;  ///< Odd, so its multiples visit every word.

/// Symmetric memory. PE 0 drives each operation, and PE 1 takes part only in the ping-pongs.
struct Buffers {
  std::uint64_t* source;
  std::uint64_t* destination;
  std::uint64_t* flag;
  std::uint64_t* sum;  ///< Of the values that an operation fetched.
};

struct Work {
  Operation operation;
  std::size_t words;
  std::uint64_t repeats;
  Buffers buffers;
};

// kernels.cpp, which is built for each target, defines the rest. Each call returns once its work is complete.

const char* target_name();
void run_in_kernel(const Work& work);

/// On the CPU target, keeps the caller and its kernels on one of the planned CPUs, another for each PE.
void take_own_core();

/// The baseline of a ping-pong: the same stores and polls, on plain pointers.
void bare_ping_pong_in_kernel(const std::uint64_t* mine, std::uint64_t* theirs, bool serves, std::uint64_t repeats);

/// The baseline of a put or get: memcpy, hipMemcpy or cudaMemcpy.
const char* copy_name();
void plain_copy(void* to, const void* from, std::size_t bytes, std::uint64_t repeats);
void plain_copy_on_stream(void* to, const void* from, std::size_t bytes, std::uint64_t repeats);

}  // namespace railyard::bench
