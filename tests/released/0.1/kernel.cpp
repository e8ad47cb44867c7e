// The native API, in kernels and on streams.

#include <railyard/railyard.hpp>

#include "check.h"

using namespace railyard;

constexpr int kThreads = 96;

struct Heap {
  int inbox[kThreads];
  int one, sum, all[4], streamed;
  std::uint64_t arrived, count, lock, signal;
};

__global__ void exchange(Handle job, Heap* heap) {
  const int next = (job.my_pe() + 1) % job.n_pes();
  int* const shared = dynamic_shared<int>();
  shared[Block::rank()] = job.my_pe();
  Block::sync();
  job.put_signal<Block>(heap->inbox, shared, Block::size(), {&heap->arrived, 1}, next);
  job.wait_until(&heap->arrived, Compare::eq, 1);
  CHECK(heap->inbox[threadIdx.x] == (job.my_pe() + 3) % 4);
  job.barrier<Block>();

  if (Wave::index() == 0) job.get<Wave>(shared, heap->inbox, Wave::size(), job.my_pe());
  job.atomic(&heap->count, Atomic::add, 1, 0);
  job.quiet<Block>();
  job.barrier<Block>(job.world());
  CHECK(shared[0] == heap->inbox[0] && job.atomic_load(&heap->count, 0) == 4 * kThreads);
}

__global__ void alone(Handle job, Team team, Heap* heap) {
  job.p(&heap->one, job.my_pe() + 1, job.my_pe());
  job.fence();
  job.barrier(team);
  CHECK(job.g(&heap->one, 2) == 3 && job.ptr(heap, job.my_pe()) == heap);
  job.reduce<Thread>(team, &heap->sum, &heap->one, 1, Sum{});
  job.fcollect(team, heap->all, &heap->one, 1);
  job.broadcast(team, heap->inbox, &heap->one, 1, 1);
  CHECK(heap->sum == 10 && heap->inbox[0] == 2 && job.test(&heap->sum, Compare::ne, 0));
  CHECK(job.wait_any(Watch<int>{heap->all, 4, Compare::eq, 3}) == 2);
  job.lock(&heap->lock);
  CHECK(job.fetch_atomic(&heap->count, Atomic::set, 0, 1) == 0 && job.compare_swap(&heap->count, 1, 2, 1) == 0);
  job.unlock(&heap->lock);
  job.sync(team);
}

int main() {
  init();
  Heap* const heap = allocate<Heap>();
  Heap seen{};
  put(heap, &seen, 1, my_pe());
  barrier();
  const Grid grid{.blocks = 1, .threads = kThreads, .shared_bytes = kThreads * sizeof(int)};
  CHECK(resident_blocks(exchange, grid) >= 1);
  launch_resident(exchange, grid, handle(), heap);
  synchronize();
  {
    const Stream stream;
    launch(alone, {.stream = stream}, handle(), world(), heap);
    const OnStream ordered(stream);
    ordered.put_signal(&heap->streamed, &heap->sum, 1, {&heap->signal, 1}, (my_pe() + 1) % 4);
    ordered.wait_until(&heap->signal, Compare::eq, 1);
    ordered.get(heap->inbox, &heap->one, 1, 3);
    ordered.quiet();
    ordered.put(heap->inbox + 1, &heap->streamed, 1, (my_pe() + 1) % 4);
    ordered.barrier();
    synchronize(stream);
  }
  get(&seen, heap, 1, my_pe());
  CHECK(seen.inbox[0] == 4 && seen.inbox[1] == 10);
  finalize();
}
