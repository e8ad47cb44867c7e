// Each PE's kernel sends a message round the ring of PEs, one hop at a time, until it is back at its sender.
//
//   railyard run -n 4 ./ring

#include <cstdio>
#include <railyard/railyard.hpp>
#include <vector>

constexpr int kWords = 1024;  // in a message

__host__ __device__ int word_of(int author, int index) { return author * kWords + index; }

// Slot h receives the message that has made h hops, and `arrived` counts the slots that are full.
__global__ void pass_round(railyard::Handle job, int* slots, std::uint64_t* arrived) {
  for (unsigned i = threadIdx.x; i < kWords; i += blockDim.x) slots[i] = word_of(job.my_pe(), static_cast<int>(i));

  const int next = (job.my_pe() + 1) % job.n_pes();
  for (int hop = 0; hop < job.n_pes(); ++hop) {
    int* const slot = slots + hop * kWords;
    // The whole block moves the data. Whoever sees the signal sees all of it.
    job.put_signal<railyard::Block>(slot + kWords, slot, kWords, {arrived, 1, railyard::SignalOp::add}, next);
    if (threadIdx.x == 0) job.wait_until(arrived, railyard::Compare::gt, hop);
    __syncthreads();
  }
}

int main() try {
  railyard::init();
  const int me = railyard::my_pe();
  const int pes = railyard::n_pes();

  std::vector<int> seen((pes + 1) * kWords);
  int* const slots = railyard::allocate<int>(seen.size());
  auto* const arrived = railyard::allocate<std::uint64_t>();
  // The heap may lie on a GPU, so the host reaches even its own through put and get.
  railyard::p(arrived, 0, me);
  railyard::barrier();

  railyard::launch(pass_round, {.blocks = 1, .threads = 128}, railyard::handle(), slots, arrived);
  railyard::synchronize();
  railyard::get(seen.data(), slots, seen.size(), me);

  int wrong = 0;
  for (int hops = 0; hops <= pes; ++hops) {
    for (int i = 0; i < kWords; ++i) wrong += seen[hops * kWords + i] != word_of((me + pes - hops) % pes, i);
  }
  std::printf("ring: PE %d of %d received %d words, %d wrong\n", me, pes, pes * kWords, wrong);

  railyard::finalize();
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "ring: %s\n", error.what());
  return 1;
}
