// The native API, from host threads.

#include <railyard/affinity.hpp>
#include <railyard/railyard.hpp>

#include "check.h"

using namespace railyard;

struct Heap {
  int words[8];
  int results[16];
  std::uint64_t signal, count, lock;
};

void transfers(Heap* heap, int next, int previous) {
  const int mine[2] = {my_pe(), 100};
  int seen[2] = {};
  p(heap->words, my_pe(), next);
  put(heap->words + 1, mine, 1, next);
  put_nbi(heap->words + 2, mine, 1, next);
  put(heap->words + 3, mine, Strides{.to = 2, .from = 1}, 2, next);
  fence();
  put_signal(heap->words + 6, mine, 1, Signal{&heap->signal, 1, SignalOp::set}, next);
  put_signal_nbi(heap->words + 7, mine, 1, {&heap->signal, 1, SignalOp::add}, next);
  quiet();
  CHECK(wait_until(&heap->signal, Compare::ge, 2) == 2 && test(&heap->signal, Compare::eq, 2));
  for (const int i : {0, 1, 2, 3, 6, 7}) CHECK(g(heap->words + i, my_pe()) == previous);
  get(seen, heap->words + 3, Strides{1, 2}, 2, next);
  CHECK(seen[0] == my_pe() && seen[1] == 100);
  get(seen, heap->words + 5, 1, next);
  get_nbi(seen + 1, heap->words, 1, next);
  quiet();
  CHECK(seen[0] == 100 && seen[1] == my_pe());

  const Watch<int> watch{.words = heap->words + 4, .count = 2, .compare = Compare::gt, .reference = 99};
  std::size_t indices[2];
  wait_all(Watch<int>{heap->words, 4, Compare::lt, 99});
  CHECK(!test_all(watch) && test_any(watch) == 1 && test_some(watch, indices) == 1);
  CHECK(wait_any(watch) == 1 && wait_some(watch, indices) == 1 && indices[0] == 1);
}

void atomics(Heap* heap) {
  atomic(&heap->count, Atomic::add, 1, 0);
  barrier();
  lock(&heap->lock);
  CHECK(atomic_load(&heap->count, 0) == 4);
  CHECK(compare_swap(&heap->count, 4, 1, 0) == 4);
  CHECK(fetch_atomic(&heap->count, Atomic::bit_or, 2, 0) == 1);
  CHECK(fetch_atomic(&heap->count, Atomic::bit_and, 6, 0) == 3);
  CHECK(fetch_atomic(&heap->count, Atomic::bit_xor, 3, 0) == 2);
  CHECK(fetch_atomic(&heap->count, Atomic::set, 4, 0) == 1);
  unlock(&heap->lock);
  barrier();
  if (my_pe() == 0) {
    CHECK(try_lock(&heap->lock));
    unlock(&heap->lock);
  }
}

void collectives(Heap* heap) {
  const Team all = world();
  for (int i = 0; i < 4; ++i) p(heap->words + i, my_pe() + 1, my_pe());
  const auto result = [&](int index) {
    const int value = g(heap->results + index, my_pe());
    barrier(all);
    return value;
  };
  const auto reduced = [&](auto op) { return reduce(all, heap->results, heap->words, 1, op), result(0); };
  CHECK(reduced(Sum{}) == 10 && reduced(Product{}) == 24 && reduced(Min{}) == 1 && reduced(Max{}) == 4);
  CHECK(reduced(BitAnd{}) == 0 && reduced(BitOr{}) == 7 && reduced(BitXor{}) == 4);
  CHECK((broadcast(all, heap->results, heap->words, 1, 2), result(0)) == 3);
  CHECK((fcollect(all, heap->results, heap->words, 2), result(7)) == 4);
  CHECK((collect(all, heap->results, heap->words, my_pe()), result(2)) == 3);
  CHECK((all_to_all(all, heap->results, heap->words, 1), result(1)) == 2);
  CHECK((reduce_scatter(all, heap->results, heap->words, 1, Sum{}), result(0)) == 10);
  const std::size_t me = my_pe(), to[] = {me, me, me, me}, from[] = {0, 1, 2, 3}, counts[] = {1, 1, 1, 1};
  all_to_all(all, heap->results, heap->words, Shares{.to_offsets = from, .from_offsets = to, .from_counts = counts});
  CHECK(result(3) == 4);

  const Team odd = split(all, 1, 2, 2);
  CHECK(my_pe() % 2 == 1 ? odd.n_pes() == 2 && odd.translate(1, all) == 3 && odd.member(1) == 0 : !odd);
  const Axes axes = split_2d(all, 2);
  CHECK(axes.row.my_pe() == my_pe() % 2 && axes.column.world_pe(0) == my_pe() % 2);
  sync(axes.row);
  for (const Team& team : {odd, axes.row, axes.column}) destroy(team);
  CHECK(shared_team().member(my_pe()) >= 0);
}

int main() {
  init();
  CHECK(n_pes() == 4);
  Heap* const heap = allocate<Heap>(1, 4096);
  const Heap zeros{};
  put(heap, &zeros, 1, my_pe());
  CHECK(ptr(heap, my_pe()) == heap);
  barrier();
  transfers(heap, (my_pe() + 1) % 4, (my_pe() + 3) % 4);
  atomics(heap);
  collectives(heap);
  try {
    p(heap->words, 0, 4);
    CHECK(false);
  } catch (const Error& error) {
    CHECK(error.kind() == ErrorKind::usage);
  }
  deallocate(heap);
  finalize();

  const UniqueId id = unique_id();
  init(InitOptions{.mpi_comm = nullptr, .id = &id, .rank = 0, .size = 1});
  CHECK(n_pes() == 1 && sizeof id.bytes == 128);
  finalize();
  CHECK(!affinity(AffinityFormat::layout).exists.empty() && !affinity().current.empty());
}
