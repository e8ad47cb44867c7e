#pragma once

#include <cstddef>
#include <cstdint>

namespace railyard::bench {

using Word = std::uint64_t;

enum class Operation { ping_pong, signal_ping_pong, g, fetch_add, p_neighbouring, p_scattered, put, get };

inline bool is_rate(Operation operation) {
  return operation == Operation::p_neighbouring || operation == Operation::p_scattered;
}

inline bool is_ping_pong(Operation operation) {
  return operation == Operation::ping_pong || operation == Operation::signal_ping_pong;
}

inline constexpr std::size_t kRateWords = 1 << 17;
inline constexpr Word kScatter = 40503;  ///< Odd, so its multiples visit every word.

/// Symmetric memory.
struct Buffers {
  Word* source;
  Word* destination;
  Word* flag;
  Word* sum;  ///< The sum of the values that an operation fetched.
};

/// One PE's part in an operation between two PEs. The target is active only in the ping-pongs.
struct Work {
  Operation operation;
  std::size_t words;
  Word repeats;
  Buffers buffers;
  int peer;
  bool is_initiator;
  bool is_target;
};

enum class Collective { barrier, broadcast, all_reduce, all_gather, all_to_all };

/// A collective of all PEs. `words` is the size of a source, and for the all-to-all that of each of its blocks.
struct TeamWork {
  Collective collective;
  std::size_t words;
  Word repeats;
  Buffers buffers;
  bool sums_floats = false;  ///< Two in each word, as a model does.
};

/// A row of this PE's source, bound for a row of that PE's destination.
struct RowTransfer {
  std::uint32_t pe;
  std::uint32_t from_row;
  std::uint32_t to_row;
};

/// Each row is put with a signal that adds 1 to the receiver's flag. The exchange ends once `awaited` rows have
/// arrived.
struct Exchange {
  const RowTransfer* transfers;
  std::size_t count;
  std::size_t row_words;
  Word awaited;
  Buffers buffers;
};

// Each call returns once its work is complete.

void run_on_host(const Work& work);
void run_team_on_host(const TeamWork& work);
void run_team_on_stream(const TeamWork& work);

// kernels.cpp, which is built for each target, defines the rest.

const char* target_name();
void run_in_kernel(const Work& work);
void run_team_in_kernel(const TeamWork& work);
void run_exchange(const Exchange& exchange);

/// On the CPU target, binds the caller and its kernels to one of the planned CPUs, a different one for each PE.
void bind_to_own_core();

/// The baseline of a ping-pong or a rate: the same stores and polls, on plain pointers. `theirs` is mapped.
void run_bare_in_kernel(const Work& work, const Buffers& theirs);

/// The same on a CPU. It yields after far longer than a reply takes, so that it also works on a single core.
void run_bare_on_cpu(const Work& work, const Buffers& theirs);

/// The baseline of a put or get: memcpy, hipMemcpy or cudaMemcpy.
const char* copy_name();
void plain_copy(void* to, const void* from, std::size_t bytes, Word repeats);
void plain_copy_on_stream(void* to, const void* from, std::size_t bytes, Word repeats);

}  // namespace railyard::bench
