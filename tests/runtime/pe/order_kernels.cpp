#include "runtime/pe/order_kernels.hpp"

#include <array>
#include <railyard/railyard.hpp>

// target::store() and target::load_cached() stand for plain accesses, which RAILYARD_CHAOS could not delay.

namespace railyard::on_pe {
namespace {

struct Neighbours {
  __device__ explicit Neighbours(const Handle& job)
      : next((job.my_pe() + 1) % job.n_pes()), previous((job.my_pe() + job.n_pes() - 1) % job.n_pes()) {}

  int next;
  int previous;
};

__device__ void count_if_wrong(const Handle& job, Rounds* memory, Word found, Word expected) {
  if (found != expected) job.atomic(&memory->errors, Atomic::add, 1, job.my_pe());
}

__device__ bool is_last_thread() { return Block::rank() == Block::size() - 1; }

/// Other words than the thread's share of a copy.
template <class Visit>
__device__ void for_own_words(Visit visit) {
  for (std::size_t i = Block::size() - 1 - Block::rank(); i < kOrderWords; i += Block::size()) visit(i);
}

/// Acquires nothing.
__device__ void poll_for(const Handle& job, const Word* word, Word round) {
  while (job.g(word, job.my_pe()) < round) {
  }
}

/// Lets `sender` start its next round, and waits until this PE may.
__device__ void end_round(const Handle& job, Rounds* memory, Word round, int sender) {
  Block::sync();
  if (is_last_thread()) {
    job.p(&memory->checked, round, sender);
    poll_for(job, &memory->checked, round);
  }
  Block::sync();
}

template <Send How>
__global__ void send_kernel(Handle job, Rounds* memory, Word rounds) {
  const Neighbours pes(job);
  for (Word round = 1; round <= rounds; ++round) {
    if constexpr (How == Send::signal) {
      for_own_words([&](std::size_t i) { target::store(&memory->source[i], round); });
    } else if constexpr (How == Send::strided || How == Send::unordered_put) {
      for_own_words([&](std::size_t i) { memory->source[i] = round; });
    } else {
      for_own_words([&](std::size_t i) { job.p(&memory->data[i], round, pes.next); });
    }
    if constexpr (How == Send::fence) job.fence<Block>();
    if constexpr (How == Send::quiet) job.quiet<Block>();
    if constexpr (How == Send::signal) {
      job.put_signal<Block>(memory->data, memory->source, kOrderWords, {&memory->sent, round}, pes.next);
    }
    if constexpr (How == Send::strided) job.put<Block>(memory->data, memory->source, Strides{}, kOrderWords, pes.next);
    if constexpr (How == Send::unordered_put) job.put(memory->data, memory->source, kOrderWords, pes.next);
    for_own_words([&](std::size_t i) { memory->source[i] = 0; });
    if constexpr (How == Send::strided) job.fence<Block>();

    if (is_last_thread()) {
      if (How != Send::signal) job.p(&memory->sent, round, pes.next);
      job.wait_until(&memory->sent, Compare::ge, round);
    }
    Block::sync();
    for_own_words([&](std::size_t i) { count_if_wrong(job, memory, memory->data[i], round); });
    end_round(job, memory, round, pes.previous);
  }
}

__global__ void __launch_bounds__(1024) admit_kernel(Handle job, Rounds* memory, Word* locks, Admit how, Word rounds) {
  const Neighbours pes(job);
  Word* const lock = locks + job.my_pe();
  for (Word round = 1; round <= rounds; ++round) {
    job.p(memory->data, round, pes.next);
    job.fence();
    job.p(&memory->sent, round, pes.next);
    poll_for(job, &memory->sent, round);
    switch (how) {
      case Admit::wait_until: job.wait_until(&memory->sent, Compare::ge, round); break;
      case Admit::test: job.test(&memory->sent, Compare::ge, round); break;
      case Admit::wait_any: job.wait_any<Word>({&memory->sent, 1, Compare::ge, round}); break;
      case Admit::lock: job.lock(lock); break;
      case Admit::try_lock: job.try_lock(lock); break;
      case Admit::quiet: job.quiet(); break;
    }
    count_if_wrong(job, memory, target::load_cached(memory->data), round);
    if (how == Admit::lock || how == Admit::try_lock) job.unlock(lock);
    end_round(job, memory, round, pes.previous);
  }
}

template <Fetch How>
__global__ void __launch_bounds__(1024) fetch_kernel(Handle job, Rounds* memory, Word rounds) {
  __shared__ Word shared[kOrderWords];
  const Neighbours pes(job);
  Word* const to = How == Fetch::into_shared ? shared : memory->data;
  for (Word round = 1; round <= rounds; ++round) {
    for_own_words([&](std::size_t i) { target::store(&memory->source[i], round); });
    if constexpr (How == Fetch::after_sync) {
      job.sync<Block>(job.world());
    } else {
      job.fence<Block>();
      if (is_last_thread()) {
        job.p(&memory->sent, round, pes.next);
        poll_for(job, &memory->sent, round);
      }
    }
    for_own_words([&](std::size_t i) { to[i] = 0; });
    if constexpr (How == Fetch::strided) {
      job.get<Block>(to, memory->source, Strides{}, kOrderWords, pes.previous);
    } else if constexpr (How == Fetch::get_nbi) {
      job.get_nbi<Block>(to, memory->source, kOrderWords, pes.previous);
      job.quiet<Block>();
    } else {
      job.get<Block>(to, memory->source, kOrderWords, pes.previous);
    }
    for_own_words([&](std::size_t i) { count_if_wrong(job, memory, to[i], round); });
    end_round(job, memory, round, pes.previous);
  }
}

__global__ void many_gets_kernel(Handle job, const Word* counting, std::size_t count, Word* errors) {
  __shared__ Word word;
  for (std::size_t i = 0; i < count; ++i) {
    job.get(&word, counting + i, 1, Neighbours(job).next);
    if (word != i + 1) job.atomic(errors, Atomic::add, 1, job.my_pe());
  }
}

template <class T>
__global__ void whole_words_kernel(Handle job, T* words, Word* errors) {
  constexpr T kOnes = ~T{0} / 255;
  constexpr unsigned kCount = 5;
  for (T round = 1; round <= 20; ++round) {
    T source[kCount];
    for (T& word : source) word = round * kOnes;
    job.put(words, source, 1, Neighbours(job).next);
    job.put(words + 1, source + 1, kCount - 1, Neighbours(job).next);
    job.fence();
    for (unsigned i = 0; i < kCount; ++i) {
      for (T seen = 0; seen < round * kOnes;) {
        seen = job.g(words + i, job.my_pe());
        if (seen % kOnes != 0) job.atomic(errors, Atomic::add, 1, job.my_pe());
      }
    }
  }
}

__global__ void alternating_barriers_kernel(Handle job, Word* turn, Word rounds) {
  for (Word round = target::block_rank(); round < rounds; round += 2) {
    job.wait_until(turn, Compare::ge, round);
    job.barrier();
    job.p(turn, round + 1, job.my_pe());
  }
}

__device__ __attribute__((noinline)) void await_word(const Handle& job, const Word* word) {
  job.wait_until(word, Compare::ne, 0);
}

__global__ void branches_wait_kernel(Handle job, Word* words) {
  if (Block::rank() == 0) {
    await_word(job, words);
    job.p(words + 1, 1, job.my_pe());
  } else {
    await_word(job, words + 1);
    job.atomic(words + 2, Atomic::add, 1, job.my_pe());
  }
}

__global__ void locking_lanes_kernel(Handle job, Word* lock, Word* guarded, bool take_turns) {
  for (unsigned turn = 0; turn < (take_turns ? Wave::size() : 1); ++turn) {
    if (!take_turns || turn == Wave::rank()) {
      job.lock(lock);
      job.p(guarded, job.g(guarded, 0) + 1, 0);
      job.unlock(lock);
    }
    Wave::sync();
  }
}

}  // namespace

void launch_sends(Rounds* memory, Send how, Word rounds) {
  constexpr std::array kKernels{send_kernel<Send::unordered_words>, send_kernel<Send::unordered_put>,
                                send_kernel<Send::fence>,           send_kernel<Send::quiet>,
                                send_kernel<Send::signal>,          send_kernel<Send::strided>};
  // With one thread, only the missing fence can put the flag ahead.
  const unsigned threads = how == Send::unordered_words || how == Send::unordered_put ? 1 : kOrderThreads;
  launch(kKernels.at(static_cast<std::size_t>(how)), {1, threads}, handle(), memory, rounds);
}

void launch_admissions(Rounds* memory, Word* locks, Admit how, Word rounds) {
  launch(admit_kernel, {}, handle(), memory, locks, how, rounds);
}

void launch_fetches(Rounds* memory, Fetch how, Word rounds) {
  constexpr std::array kKernels{fetch_kernel<Fetch::get>, fetch_kernel<Fetch::get_nbi>, fetch_kernel<Fetch::strided>,
                                fetch_kernel<Fetch::into_shared>, fetch_kernel<Fetch::after_sync>};
  launch(kKernels.at(static_cast<std::size_t>(how)), {1, kOrderThreads}, handle(), memory, rounds);
}

void launch_many_gets(const Word* counting, std::size_t count, Word* errors) {
  launch(many_gets_kernel, {}, handle(), counting, count, errors);
}

void launch_whole_words(Word* words, std::uint32_t* halves, Word* errors) {
  launch(whole_words_kernel<Word>, {}, handle(), words, errors);
  launch(whole_words_kernel<std::uint32_t>, {}, handle(), halves, errors);
}

void launch_alternating_barriers(Word* turn, Word rounds) {
  launch(alternating_barriers_kernel, {2, 1}, handle(), turn, rounds);
}

void launch_waiting_branches(Word* words) { launch(branches_wait_kernel, {1, 2}, handle(), words); }

void launch_locking_lanes(Word* lock, Word* guarded, unsigned lanes, bool take_turns) {
  launch(locking_lanes_kernel, {1, lanes}, handle(), lock, guarded, take_turns);
}

}  // namespace railyard::on_pe
