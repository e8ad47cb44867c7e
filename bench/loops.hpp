#pragma once

// The timed loops, written once for a kernel's Handle and for the host's API.

#include <railyard/types.hpp>

#include "work.hpp"

#if defined(__HIPCC__) || defined(__CUDACC__)
#define BENCH_LOOP __device__ inline
#else
#define BENCH_LOOP inline
#endif

namespace railyard::bench {

/// Which of several equal parts of the work is the caller's.
struct Share {
  std::size_t index = 0;
  std::size_t count = 1;
};

template <class Job, class Send>
BENCH_LOOP void rally(const Job& job, const Work& work, Send send) {
  const bool serves = job.my_pe() == 0;
  for (std::uint64_t i = 1; i <= work.repeats; ++i) {
    if (serves) send(i);
    job.wait_until(work.buffers.flag, Compare::ge, i);
    if (!serves) send(i);
  }
}

/// `Group` moves each message; `thread` and `group` say where the caller stands among all threads and all groups.
template <class Group, class Job>
BENCH_LOOP void perform(const Job& job, const Work& work, Share thread, Share group) {
  const Buffers at = work.buffers;
  const int peer = 1 - job.my_pe();
  const std::size_t words = work.words / group.count;
  std::uint64_t* const to = at.destination + group.index * words;
  const std::uint64_t* const from = at.source + group.index * words;
  std::uint64_t sum = 0;

  switch (work.operation) {
    case Operation::ping_pong: rally(job, work, [&](std::uint64_t i) { job.p(at.flag, i, peer); }); break;
    case Operation::signal_ping_pong:
      rally(job, work,
            [&](std::uint64_t i) { job.template put_signal_nbi<Group>(to, from, words, {at.flag, i}, peer); });
      break;
    case Operation::g:
      for (std::uint64_t i = 0; i < work.repeats; ++i) sum += job.g(from, peer);
      job.p(at.sum, sum, job.my_pe());
      break;
    case Operation::fetch_add:
      for (std::uint64_t i = 0; i < work.repeats; ++i) sum += job.fetch_atomic(at.flag, Atomic::add, 1, peer);
      job.p(at.sum, sum, job.my_pe());
      break;
    case Operation::p_neighbouring:
    case Operation::p_scattered: {
      const std::uint64_t stride = work.operation == Operation::p_scattered ? kScatter : 1;
      for (std::uint64_t i = thread.index, end = work.repeats; i < end; i += thread.count) {
        const std::uint64_t word = i * stride % kRateWords;
        job.p(at.destination + word, word + 1, peer);
      }
      break;
    }
    case Operation::put:
      for (std::uint64_t i = 0; i < work.repeats; ++i) job.template put_nbi<Group>(to, from, words, peer);
      break;
    case Operation::get:
      for (std::uint64_t i = 0; i < work.repeats; ++i) job.template get_nbi<Group>(to, from, words, peer);
      break;
  }
  job.template quiet<Group>();
}

/// Yields only after far longer than a reply takes, for a machine with one core.
void bare_ping_pong_on_cpu(const std::uint64_t* mine, std::uint64_t* theirs, bool serves, std::uint64_t repeats);

void run_on_host(const Work& work);

}  // namespace railyard::bench
