// Kernels that are compiled only so that machine_code_test can read the result.

#include <railyard/device/handle.hpp>

using railyard::Atomic;
using railyard::Block;
using railyard::Compare;
using railyard::Handle;
using railyard::Thread;
using railyard::Wave;
using Word = std::uint64_t;

extern "C" {

__global__ void probe_put_word(Handle job, Word* to, Word value, int pe) { job.p(to, value, pe); }

__global__ void probe_queue_word(railyard::detail::QueueRef queue, Word header, Word to, Word value) {
  railyard::detail::push(queue, header, to, value);
}

__global__ void probe_post_word(railyard::detail::SendQueueRef queue, Word to, Word value) {
  railyard::detail::post(queue, railyard::detail::Role::update, to, railyard::detail::ValuePayload{value, 0, 8});
}

__global__ void probe_put(Handle job, char* to, const char* from, std::size_t bytes, int pe) {
  job.put<Block>(to, from, bytes, pe);
}

__global__ void probe_get(Handle job, char* to, const char* from, std::size_t bytes, int pe) {
  job.get<Wave>(to, from, bytes, pe);
}

__global__ void probe_signal(Handle job, Word* word, int pe) {
  job.put_signal<Thread, char>(nullptr, nullptr, 0, {word, 1}, pe);
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define PROBE_SUM(name, T)                                                                        \
  __global__ void name(T* to, std::size_t count, int sources, std::int64_t apart) {               \
    const auto source = [=](int from) -> const void* { return to + from * apart; };               \
    railyard::detail::combine_vectors<sizeof(T) / 2>(to, count, sources, source, railyard::Sum(), \
                                                     {threadIdx.x, blockDim.x});                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
PROBE_SUM(probe_sum_floats, float)
PROBE_SUM(probe_sum_bfloats, railyard::BFloat16)

__global__ void probe_wait(Handle job, const Word* word) { job.wait_until(word, Compare::ge, 1); }

/// Each lane has its own peer, which is the hard case for the table that travels by value.
__global__ void probe_everything(Handle job, Word* words, float* sum, std::size_t count) {
  const int pe = static_cast<int>(threadIdx.x) % job.n_pes();
  job.p(words, job.g(words + 1, pe), pe);
  job.atomic(sum, Atomic::add, 1.0F, pe);
  words[2] = job.compare_swap(words, job.fetch_atomic(words, Atomic::bit_xor, 1, pe), 2, pe);
  job.put_signal_nbi<Wave>(words, words + count, count, {words, 1, railyard::SignalOp::add}, job.my_pe());
  job.fence<Wave>();
  job.get_nbi(words, words + count, count, pe);
  while (!job.test(words, Compare::ne, 0)) {
  }
  job.barrier<Block>();
}
}
