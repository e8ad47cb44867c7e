#include <algorithm>
#include <cstring>
#include <railyard/railyard.hpp>

#include "base/threads.hpp"
#include "loops.hpp"

#if defined(__HIPCC__)
#define BENCH_TARGET "hip"
#define BENCH_GPU(name) hip##name
#elif defined(__CUDACC__)
#define BENCH_TARGET "cuda"
#define BENCH_GPU(name) cuda##name
#else
#define BENCH_TARGET "cpu"
#endif

namespace railyard::bench {
namespace {

__device__ inline Share own_thread() { return {blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x}; }

// Each operation has a kernel of its own, as it would in a program: together they would take too many registers.

template <class Group, Operation kOperation>
__global__ void work_kernel(Handle job, Work work) {
  work.operation = kOperation;
  perform<Group>(job, work, own_thread(), {blockIdx.x, gridDim.x});
}

template <Collective kCollective>
__global__ void team_kernel(Handle job, TeamWork work) {
  work.collective = kCollective;
  // Kept for the whole loop, these would take the last scalar registers of an AMD GPU.
  work.buffers.source = target::per_lane(work.buffers.source);
  work.buffers.destination = target::per_lane(work.buffers.destination);
  work.words = target::per_lane(work.words);
  work.repeats = target::per_lane(work.repeats);
  perform_collective<Block>(job, work);
}

template <Operation kOperation>
auto* by_thread_or_block(const Grid& grid) {
  return grid.threads.x == 1 ? work_kernel<Thread, kOperation> : work_kernel<Block, kOperation>;
}

using WorkKernel = void (*)(Handle, Work);
using TeamKernel = void (*)(Handle, TeamWork);

WorkKernel kernel_for(Operation operation, const Grid& grid) {
  switch (operation) {
    case Operation::ping_pong: return work_kernel<Thread, Operation::ping_pong>;
    case Operation::signal_ping_pong: return by_thread_or_block<Operation::signal_ping_pong>(grid);
    case Operation::g: return work_kernel<Thread, Operation::g>;
    case Operation::fetch_add: return work_kernel<Thread, Operation::fetch_add>;
    case Operation::p_neighbouring: return work_kernel<Block, Operation::p_neighbouring>;
    case Operation::p_scattered: return work_kernel<Block, Operation::p_scattered>;
    case Operation::put: return by_thread_or_block<Operation::put>(grid);
    case Operation::get: break;
  }
  return by_thread_or_block<Operation::get>(grid);
}

TeamKernel kernel_for(Collective collective) {
  switch (collective) {
    case Collective::barrier: return team_kernel<Collective::barrier>;
    case Collective::broadcast: return team_kernel<Collective::broadcast>;
    case Collective::all_reduce: return team_kernel<Collective::all_reduce>;
    case Collective::all_gather: return team_kernel<Collective::all_gather>;
    case Collective::all_to_all: break;
  }
  return team_kernel<Collective::all_to_all>;
}

__global__ void exchange_kernel(Handle job, Exchange exchange) {
  const Buffers at = exchange.buffers;
  const std::size_t words = exchange.row_words;
  for (std::size_t i = blockIdx.x; i < exchange.count; i += gridDim.x) {
    const RowTransfer transfer = exchange.transfers[i];
    job.put_signal_nbi<Block>(at.destination + transfer.to_row * words, at.source + transfer.from_row * words, words,
                              {at.flag, 1, SignalOp::add}, static_cast<int>(transfer.pe));
  }
  job.quiet<Block>();
  // The last block starts last, so its wait keeps no other from running.
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) job.wait_until(at.flag, Compare::ge, exchange.awaited);
}

__global__ void bare_kernel(Work work, Buffers theirs) {
#ifdef BENCH_GPU
  if (work.operation != Operation::ping_pong) {
    const Share thread = own_thread();
    for (Word i = thread.index; i < work.repeats; i += thread.count) {
      const Word word = i * stride_of(work.operation) % kRateWords;
      target::store(theirs.destination + word, word + 1);
    }
    return;
  }
  for (Word i = 1; i <= work.repeats; ++i) {
    if (work.is_initiator) target::store(theirs.flag, i);
    while (target::load(work.buffers.flag) < i) continue;
    if (!work.is_initiator) target::store(theirs.flag, i);
  }
#else
  run_bare_on_cpu(work, theirs);
#endif
}

// The grids that a real program would choose: on a GPU, enough threads to saturate a link. On the CPU target one thread
// is enough, but a put or get still uses a whole block, to show what its fibers cost.

unsigned threads_for(std::size_t words) { return static_cast<unsigned>(std::clamp<std::size_t>(words / 2, 1, 256)); }

Grid useful_part_of(unsigned blocks, unsigned threads) {
  return {target::useful_width(blocks), target::useful_width(threads)};
}

Grid grid_for(const Work& work) {
  if (is_rate(work.operation)) return useful_part_of(32, 256);
  if (work.operation != Operation::put && work.operation != Operation::get) {
    return useful_part_of(1, threads_for(work.words));
  }
  const auto blocks = static_cast<unsigned>(std::clamp<std::size_t>(work.words / 2048, 1, 128));
  return {target::useful_width(blocks), threads_for(work.words)};
}

}  // namespace

const char* target_name() { return BENCH_TARGET; }

void run_in_kernel(const Work& work) {
  const Grid grid = grid_for(work);
  launch(kernel_for(work.operation, grid), grid, handle(), work);
  synchronize();
}

void run_team_in_kernel(const TeamWork& work) {
  launch(kernel_for(work.collective), useful_part_of(1, threads_for(work.words)), handle(), work);
  synchronize();
}

void run_exchange(const Exchange& exchange) {
  launch(exchange_kernel, useful_part_of(32, 256), handle(), exchange);
  synchronize();
}

void run_bare_in_kernel(const Work& work, const Buffers& theirs) {
  launch(bare_kernel, grid_for(work), work, theirs);
  synchronize();
}

#ifdef BENCH_GPU

void bind_to_own_core() {}

const char* copy_name() { return BENCH_TARGET "Memcpy"; }

void plain_copy(void* to, const void* from, std::size_t bytes, Word repeats) {
  for (Word i = 0; i < repeats; ++i) {
    const auto status = BENCH_GPU(MemcpyAsync)(to, from, bytes, BENCH_GPU(MemcpyDeviceToDevice), nullptr);
    if (status != BENCH_GPU(Success)) {
      throw Error(ErrorKind::system, std::string(copy_name()) + " failed: " + BENCH_GPU(GetErrorString)(status));
    }
  }
  synchronize();
}

void plain_copy_on_stream(void* to, const void* from, std::size_t bytes, Word repeats) {
  plain_copy(to, from, bytes, repeats);
}

#else

void bind_to_own_core() {
  int core = 0;
  cpu::launch({}, [&core, pe = my_pe()] {
    const std::vector<int> planned = allowed_cpus();
    core = planned[pe % planned.size()];
    name_and_bind_thread("railyard-stream", {core});
  });
  synchronize();
  name_and_bind_thread("railyard-bench", {core});
}

const char* copy_name() { return "memcpy"; }

void plain_copy(void* to, const void* from, std::size_t bytes, Word repeats) {
  for (Word i = 0; i < repeats; ++i) {
    std::memcpy(to, from, bytes);
    asm volatile("" ::: "memory");  // or the compiler may keep only the last copy
  }
}

void plain_copy_on_stream(void* to, const void* from, std::size_t bytes, Word repeats) {
  launch(plain_copy, {}, to, from, bytes, repeats);
  synchronize();
}

#endif

}  // namespace railyard::bench
