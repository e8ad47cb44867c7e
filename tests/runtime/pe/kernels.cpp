#include "runtime/pe/kernels.hpp"

#include <railyard/railyard.hpp>

namespace railyard::on_pe {
namespace {

constexpr unsigned kOddBlock = 100;  // its last wavefront is short

__device__ int next_pe(const Handle& job) { return (job.my_pe() + 1) % job.n_pes(); }

__device__ void expect(const Handle& job, bool right, Word* errors) {
  if (!right) job.atomic(errors, Atomic::add, 1, job.my_pe());
}

template <class Group>
__device__ void move_bytes(const Handle& job, const Transfer& transfer, unsigned char* local) {
  const auto copy = [&](unsigned char* to, const unsigned char* from) {
    for (std::size_t i = Group::rank(); to != from && i < transfer.bytes; i += Group::size()) to[i] = from[i];
  };
  if (transfer.is_put) copy(local, transfer.local);
  if (transfer.is_put && transfer.blocking) {
    job.put<Group>(transfer.remote, local, transfer.bytes, transfer.pe);
  } else if (transfer.is_put) {
    job.put_nbi<Group>(transfer.remote, local, transfer.bytes, transfer.pe);
  } else if (transfer.blocking) {
    job.get<Group>(local, transfer.remote, transfer.bytes, transfer.pe);
  } else {
    job.get_nbi<Group>(local, transfer.remote, transfer.bytes, transfer.pe);
  }
  if (!transfer.blocking) job.quiet<Group>();
  if (!transfer.is_put) copy(transfer.local, local);
  // The source is the kernel's again, so spoiling it must not show at the target.
  for (std::size_t i = Group::rank(); transfer.is_put && i < transfer.bytes; i += Group::size()) local[i] = 0;
}

template <class Group>
__global__ void transfer_kernel(Handle job, Transfer transfer) {
  __shared__ unsigned char shared[Transfer::kMostOutsideHeap];
  if (transfer.who == Who::wave && Wave::index() != Wave::count() - 1) return;
  move_bytes<Group>(job, transfer, transfer.where == Where::shared ? shared : transfer.local);
}

__global__ void stack_transfer_kernel(Handle job, Transfer transfer) {
  unsigned char stack[Transfer::kMostOutsideHeap];
  move_bytes<Thread>(job, transfer, stack);
}

template <class T>
__device__ void write_and_read(const Handle& job, T* place, T value, Word* errors) {
  job.p(place, value, next_pe(job));
  job.quiet();
  expect(job, job.g(place, next_pe(job)) == value, errors);
}

__global__ void scalars_kernel(Handle job, Scalars* scalars, Word* errors) {
  write_and_read<std::int8_t>(job, &scalars->bytes[0], -3, errors);
  write_and_read<std::int16_t>(job, &scalars->narrow, -300, errors);
  write_and_read<std::int32_t>(job, &scalars->wide, -70000, errors);
  write_and_read<double>(job, &scalars->real, 2.5, errors);
}

__global__ void pipeline_kernel(Handle job, Word* source, Word* data, std::size_t count, Word* flags, Announce how,
                                Word rounds, Word* errors) {
  const int next = next_pe(job);
  const int previous = (job.my_pe() + job.n_pes() - 1) % job.n_pes();
  Word* const arrived = &flags[0];
  Word* const checked = &flags[1];
  for (Word round = 1; round <= rounds; ++round) {
    for (std::size_t i = Block::rank(); i < count; i += Block::size()) source[i] = round * count + i;
    if (how == Announce::signal_set) {
      job.put_signal_nbi<Block>(data, source, count, {arrived, round}, next);
    } else if (how == Announce::signal_add) {
      job.put_signal<Block>(data, source, count, {arrived, 1, SignalOp::add}, next);
    } else {
      job.put_nbi<Block>(data, source, count, next);
      job.fence<Block>();
    }
    if (Block::rank() == 0) {
      if (how == Announce::fence_put) job.p(arrived, round, next);
      if (how == Announce::fence_add) job.atomic(arrived, Atomic::add, 1, next);
      if (how == Announce::fence_swap) job.atomic(arrived, Atomic::set, round, next);
      job.wait_until(arrived, Compare::eq, round);
    }
    Block::sync();
    for (std::size_t i = Block::rank(); i < count; i += Block::size())
      expect(job, data[i] == round * count + i, errors);
    job.quiet<Block>();
    if (Block::rank() == 0) {
      job.p(checked, round, previous);
      job.wait_until(checked, Compare::ge, round);
    }
    Block::sync();
  }
}

__global__ void atomic_then_put_kernel(Handle job, Word* words, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    job.atomic(&words[i], i % 2 == 0 ? Atomic::set : Atomic::add, 1000000, next_pe(job));
    job.fence();
    job.p(&words[i], i + 1, next_pe(job));
  }
}

__global__ void updates_kernel(Handle job, Counters* counters, Word* tickets) {
  tickets[threadIdx.x] = job.fetch_atomic(&counters->tickets, Atomic::add, 1, 0);
  job.atomic(&counters->mixed, Atomic::add, 1, 0);
  job.atomic(&counters->mixed, Atomic::bit_xor, Word{1} << 63, 0);
  job.atomic(&counters->bits, Atomic::bit_or, Word{1} << job.my_pe() % 64, 0);
  job.atomic(&counters->sum, Atomic::add, 0.25, 0);
  job.atomic(&counters->wrapping, Atomic::add, 0xffffffff, 0);
  job.fetch_atomic(&counters->halves, Atomic::add, 0.5F, 0);
}

__global__ void locked_increments_kernel(Handle job, Counters* counters, unsigned times) {
  for (unsigned i = 0; i < times; ++i) {
    while (job.compare_swap(&counters->lock, 0, 1, 0) != 0) {
    }
    job.quiet();
    job.p(&counters->guarded, job.g(&counters->guarded, 0) + 1, 0);
    job.quiet();
    job.atomic(&counters->lock, Atomic::set, 0, 0);
  }
}

__global__ void diverged_kernel(Handle job, Word* words, const Word* known, Word* errors) {
  const unsigned lane = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned first = lane * kWordsPerLane;
  const int next = next_pe(job);
  Word stack[kWordsPerLane];
  for (unsigned i = 0; i < kWordsPerLane; ++i) stack[i] = first + i + 1;
  switch (lane % 4) {
    case 0:
      for (unsigned i = 0; i < kWordsPerLane; ++i) job.p(&words[first + i], stack[i], next);
      break;
    case 1: job.put(&words[first], stack, kWordsPerLane, next); break;
    case 2:
      job.get(stack, &known[first], kWordsPerLane, next);
      job.put_nbi(&words[first], stack, kWordsPerLane, next);
      job.quiet();
      break;
    default:
      expect(job, job.fetch_atomic(&words[first], Atomic::add, stack[0], next) == 0, errors);
      for (unsigned i = 1; i < kWordsPerLane; ++i) job.atomic(&words[first + i], Atomic::add, stack[i], next);
  }
}

__global__ void barriers_kernel(Handle job, Word* slots, Word rounds, Word* errors) {
  const auto pes = static_cast<unsigned>(job.n_pes());
  for (Word round = 1; round <= rounds; ++round) {
    for (unsigned pe = Block::rank(); pe < pes; pe += Block::size()) job.p(&slots[job.my_pe()], round, pe);
    job.barrier<Block>();
    for (unsigned pe = Block::rank(); pe < pes; pe += Block::size()) expect(job, slots[pe] == round, errors);
    job.barrier<Block>();
  }
}

__global__ void unfinished_puts_kernel(Handle job, Word* words, std::size_t count) {
  for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) job.p(&words[i], i + 1, next_pe(job));
}

__global__ void pointer_kernel(Handle job, Word* word, Word* mapped) {
  Word* const there = job.ptr(word, next_pe(job));
  *mapped = there != nullptr ? 1 : 0;
  if (there != nullptr) *there = 1;
  job.quiet();
}

__global__ void relay_kernel(Handle job, Word* turn) {
  const int me = job.my_pe();
  // Were all lanes to poll in one loop, a compiler could move the add behind it, which lanes in lockstep reach only
  // together. The sync keeps each lane's turn apart.
  for (unsigned lane = Wave::size(); lane-- != 0; Wave::sync()) {
    if (lane != Wave::rank()) continue;
    const Word mine = blockDim.x - 1 - threadIdx.x;
    while ((mine % 2 == 0 ? job.g(turn, me) : job.fetch_atomic(turn, Atomic::bit_or, 0, me)) != mine) {
    }
    job.atomic(turn, Atomic::add, 1, me);
  }
}

__global__ void awkward_values_kernel(Handle job, Word* words) {
  const Word pair[2] = {detail::kUnwritten, detail::kUnwritten};
  job.put(words, pair, 2, next_pe(job));
  job.p(words + 2, detail::kUnwritten, next_pe(job));
  job.p(words + 3, 0, next_pe(job));
  job.atomic(words + 4, Atomic::add, detail::kUnwritten, next_pe(job));
  job.quiet();
  job.compare_swap(words + 4, detail::kUnwritten, 5, next_pe(job));
}

__global__ void strided_put_kernel(Handle job, Word* to, const Word* from, Strides strides, std::size_t count, int pe) {
  job.put(to, from, strides, count, pe);
}

__global__ void put_kernel(Handle job, Word* to, Word value, int pe) {
  job.p(to, value, pe);
  job.quiet();
}

__global__ void wait_kernel(Handle job, const Word* word, Word value, bool by_test) {
  if (!by_test) job.wait_until(word, Compare::eq, value);
  while (!job.test(word, Compare::eq, value)) {
  }
}

}  // namespace

void launch_transfer(const Transfer& transfer) {
  switch (transfer.who) {
    case Who::thread:
      return launch(transfer.where == Where::stack ? stack_transfer_kernel : transfer_kernel<Thread>, {}, handle(),
                    transfer);
    case Who::wave: return launch(transfer_kernel<Wave>, {1, kOddBlock}, handle(), transfer);
    case Who::block: return launch(transfer_kernel<Block>, {1, {10, 5, 2}}, handle(), transfer);
  }
}

bool kernels_get_in_place() { return target::kL2SeesNicWrites; }

void launch_scalars(Scalars* scalars, Word* errors) { launch(scalars_kernel, {}, handle(), scalars, errors); }

void launch_pipeline(Word* source, Word* data, std::size_t count, Word* flags, Announce how, Word rounds,
                     Word* errors) {
  launch(pipeline_kernel, {1, 8}, handle(), source, data, count, flags, how, rounds, errors);
}

void launch_atomic_then_put(Word* words, std::size_t count) {
  launch(atomic_then_put_kernel, {}, handle(), words, count);
}

void launch_updates(Counters* counters, Word* tickets) {
  launch(updates_kernel, {1, kUpdaters}, handle(), counters, tickets);
}

void launch_locked_increments(Counters* counters, unsigned times) {
  launch(locked_increments_kernel, {}, handle(), counters, times);
}

void launch_diverged(Word* words, const Word* known, Word* errors) {
  launch(diverged_kernel, {2, kDivergedThreads / 2}, handle(), words, known, errors);
}

void launch_barriers(Word* slots, Word rounds, Word* errors) {
  launch(barriers_kernel, {1, 4}, handle(), slots, rounds, errors);
}

void launch_unfinished_puts(Word* words, std::size_t count) {
  launch(unfinished_puts_kernel, {1, 32}, handle(), words, count);
}

void launch_store_through_pointer(Word* word, Word* mapped) { launch(pointer_kernel, {}, handle(), word, mapped); }
void launch_relay(Word* turn, unsigned threads) { launch(relay_kernel, {1, threads}, handle(), turn); }
void launch_awkward_values(Word* words) { launch(awkward_values_kernel, {}, handle(), words); }
void launch_put(Word* to, Word value, int pe) { launch(put_kernel, {}, handle(), to, value, pe); }

void launch_strided_put(Word* to, const Word* from, Strides strides, std::size_t count, int pe) {
  launch(strided_put_kernel, {}, handle(), to, from, strides, count, pe);
}

void launch_wait(const Word* word, Word value, bool by_test) {
  launch(wait_kernel, {1, 3}, handle(), word, value, by_test);
}

void launch_oversized_grid() { launch_resident(wait_kernel, {1U << 24, 256}, handle(), nullptr, 0, false); }

}  // namespace railyard::on_pe
