#pragma once

// The timed loops, written once for a kernel's Handle and for the host's API.

#include <railyard/team.hpp>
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
BENCH_LOOP void ping_pong_loop(const Job& job, const Work& work, Send send) {
  for (Word i = 1; i <= work.repeats; ++i) {
    if (work.is_initiator) send(i);
    job.wait_until(work.buffers.flag, Compare::ge, i);
    if (!work.is_initiator) send(i);
  }
}

BENCH_LOOP Word stride_of(Operation rate) { return rate == Operation::p_scattered ? kScatter : 1; }

template <class Job>
BENCH_LOOP void store_words(const Job& job, const Work& work, Share thread) {
  Word* const to = work.buffers.destination;
  const int peer = work.peer;
  for (Word i = thread.index, end = work.repeats, stride = stride_of(work.operation); i < end; i += thread.count) {
    const Word word = i * stride % kRateWords;
    job.p(to + word, word + 1, peer);
  }
}

/// `Group` moves each message; `thread` and `group` say where the caller stands among all threads and all groups.
template <class Group, class Job>
BENCH_LOOP void perform(const Job& job, const Work& work, Share thread, Share group) {
  const Buffers at = work.buffers;
  const int peer = work.peer;
  const std::size_t words = work.words / group.count;
  Word* const to = at.destination + group.index * words;
  const Word* const from = at.source + group.index * words;
  Word sum = 0;

  switch (work.operation) {
    case Operation::ping_pong: ping_pong_loop(job, work, [&](Word i) { job.p(at.flag, i, peer); }); break;
    case Operation::signal_ping_pong:
      ping_pong_loop(job, work,
                     [&](Word i) { job.template put_signal_nbi<Group>(to, from, words, Signal{at.flag, i}, peer); });
      break;
    case Operation::g:
      for (Word i = 0; i < work.repeats; ++i) sum += job.g(from, peer);
      job.p(at.sum, sum, job.my_pe());
      break;
    case Operation::fetch_add:
      for (Word i = 0; i < work.repeats; ++i) sum += job.fetch_atomic(at.flag, Atomic::add, 1, peer);
      job.p(at.sum, sum, job.my_pe());
      break;
    case Operation::p_neighbouring:
    case Operation::p_scattered: store_words(job, work, thread); break;
    case Operation::put:
      for (Word i = 0; i < work.repeats; ++i) job.template put_nbi<Group>(to, from, words, peer);
      break;
    case Operation::get:
      for (Word i = 0; i < work.repeats; ++i) job.template get_nbi<Group>(to, from, words, peer);
      break;
  }
  job.template quiet<Group>();
}

template <class Group, class Job>
BENCH_LOOP void perform_collective(const Job& job, const TeamWork& work) {
  const Team all = job.world();
  Word* const to = work.buffers.destination;
  const Word* const from = work.buffers.source;
  int root = 0;
  for (Word i = 0; i < work.repeats; ++i) {
    switch (work.collective) {
      case Collective::barrier: job.template barrier<Group>(all); break;
      case Collective::broadcast:
        job.template broadcast<Group>(all, to, from, work.words, root);
        root = root + 1 < all.n_pes() ? root + 1 : 0;
        break;
      case Collective::all_reduce: job.template reduce<Group>(all, to, from, work.words, Sum()); break;
      case Collective::all_gather: job.template fcollect<Group>(all, to, from, work.words); break;
      case Collective::all_to_all: job.template all_to_all<Group>(all, to, from, work.words); break;
    }
  }
}

}  // namespace railyard::bench
