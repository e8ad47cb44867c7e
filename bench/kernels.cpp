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

template <class Group>
__global__ void work_kernel(Handle job, Work work) {
  perform<Group>(job, work, {blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x}, {blockIdx.x, gridDim.x});
}

__global__ void bare_kernel(const std::uint64_t* mine, std::uint64_t* theirs, bool serves, std::uint64_t repeats) {
#ifdef BENCH_GPU
  for (std::uint64_t i = 1; i <= repeats; ++i) {
    if (serves) target::store(theirs, i);
    while (target::load(mine) < i) continue;
    if (!serves) target::store(theirs, i);
  }
#else
  bare_ping_pong_on_cpu(mine, theirs, serves, repeats);
#endif
}

/// The shape that a program would choose: on a GPU, enough threads to fill a link; on the CPU, one.
Grid grid_for(const Work& work) {
  if (!target::kLanesRunTogether) return {};
  const auto threads = static_cast<unsigned>(std::clamp<std::size_t>(work.words / 2, 1, 512));
  switch (work.operation) {
    case Operation::p_neighbouring:
    case Operation::p_scattered: return {32, 256};
    case Operation::put:
    case Operation::get: return {static_cast<unsigned>(std::clamp<std::size_t>(work.words / 4096, 1, 64)), threads};
    default: return {1, threads};
  }
}

}  // namespace

const char* target_name() { return BENCH_TARGET; }

void run_in_kernel(const Work& work) {
  const Grid grid = grid_for(work);
  launch(grid.threads.x == 1 ? work_kernel<Thread> : work_kernel<Block>, grid, handle(), work);
  synchronize();
}

void bare_ping_pong_in_kernel(const std::uint64_t* mine, std::uint64_t* theirs, bool serves, std::uint64_t repeats) {
  launch(bare_kernel, {}, mine, theirs, serves, repeats);
  synchronize();
}

#ifdef BENCH_GPU

void take_own_core() {}

const char* copy_name() { return BENCH_TARGET "Memcpy"; }

void plain_copy(void* to, const void* from, std::size_t bytes, std::uint64_t repeats) {
  for (std::uint64_t i = 0; i < repeats; ++i) {
    const auto status = BENCH_GPU(MemcpyAsync)(to, from, bytes, BENCH_GPU(MemcpyDeviceToDevice), nullptr);
    if (status != BENCH_GPU(Success)) {
      throw Error(ErrorKind::system, std::string(copy_name()) + " failed: " + BENCH_GPU(GetErrorString)(status));
    }
  }
  synchronize();
}

void plain_copy_on_stream(void* to, const void* from, std::size_t bytes, std::uint64_t repeats) {
  plain_copy(to, from, bytes, repeats);
}

#else

void take_own_core() {
  int core = 0;
  cpu::launch({}, [&core, pe = my_pe()] {
    const std::vector<int> planned = allowed_cpus();
    core = planned[pe % planned.size()];
    settle_thread("railyard-stream", {core});
  });
  synchronize();
  settle_thread("railyard-bench", {core});
}

const char* copy_name() { return "memcpy"; }

void plain_copy(void* to, const void* from, std::size_t bytes, std::uint64_t repeats) {
  for (std::uint64_t i = 0; i < repeats; ++i) {
    std::memcpy(to, from, bytes);
    asm volatile("" ::: "memory");  // or the compiler may keep only the last copy
  }
}

void plain_copy_on_stream(void* to, const void* from, std::size_t bytes, std::uint64_t repeats) {
  launch(plain_copy, {}, to, from, bytes, repeats);
  synchronize();
}

#endif

}  // namespace railyard::bench
