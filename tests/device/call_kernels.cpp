// A kernel for each call, compiled only so that kernel_resources_test can count its registers.

#include <rocshmem/rocshmem.hpp>

namespace railyard::calls {

using namespace rocshmem;
using Word = std::uint64_t;

struct Arguments {
  Team team;
  const Team* stored_team;
  double* to;
  const double* from;
  BFloat16* halves;
  Word* word;
  std::size_t count;
  Strides strides;
  Shares shares;
  Watch<Word> watch;
  rocshmem_ctx_t context;
  rocshmem_team_t handle;
  int pe;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are statements
#define CALL(name, statement) \
  __global__ void call_##name([[maybe_unused]] Handle job, [[maybe_unused]] Arguments a) { statement; }

CALL(p, job.p(a.word, 1, a.pe))
CALL(g, *a.to = job.g(a.from, a.pe))
CALL(atomic, job.atomic(a.to, Atomic::add, 1.0, a.pe))
CALL(fetch_atomic, *a.to = job.fetch_atomic(a.to, Atomic::add, 1.0, a.pe))
CALL(compare_swap, *a.word = job.compare_swap(a.word, 0, 1, a.pe))
CALL(wait_until, job.wait_until(a.word, Compare::ge, 1))
CALL(wait_some, *a.word = job.wait_some(a.watch, a.word))
CALL(lock, job.lock(a.word); job.unlock(a.word))
CALL(thread_put, job.put(a.to, a.from, a.count, a.pe + static_cast<int>(threadIdx.x)))
CALL(thread_get, job.get(a.to, a.from, a.count, a.pe + static_cast<int>(threadIdx.x)))
CALL(thread_reduce, job.reduce(a.team, a.to, a.from, a.count, Sum()))
CALL(wave_put_signal, job.put_signal<Wave>(a.to, a.from, a.count, {a.word, 1}, a.pe))
CALL(wave_reduce, job.reduce<Wave>(a.team, a.to, a.from, a.count, Sum()))
CALL(put_signal, job.put_signal<Block>(a.to, a.from, a.count, {a.word, 1, SignalOp::add}, a.pe))
CALL(get, job.get<Block>(a.to, a.from, a.count, a.pe))
CALL(put_strided, job.put<Block>(a.to, a.from, a.strides, a.count, a.pe))
CALL(get_strided, job.get<Block>(a.to, a.from, a.strides, a.count, a.pe))
CALL(barrier, job.barrier<Block>())
CALL(broadcast, job.broadcast<Block>(a.team, a.to, a.from, a.count, a.pe))
CALL(collect, job.collect<Block>(a.team, a.to, a.from, a.count))
CALL(fcollect, job.fcollect<Block>(a.team, a.to, a.from, a.count))
CALL(all_to_all, job.all_to_all<Block>(a.team, a.to, a.from, a.count, a.strides))
CALL(all_to_all_shares, job.all_to_all<Block>(a.team, a.to, a.from, a.shares))
CALL(reduce, job.reduce<Block>(a.team, a.to, a.from, a.count, Sum()))
CALL(reduce_scatter, job.reduce_scatter<Block>(a.team, a.to, a.from, a.count, Max()))

CALL(grid_reduce, job.reduce<WholeGrid>(a.team, a.to, a.from, a.count, Sum()))
CALL(grid_reduce_halves, job.reduce<WholeGrid>(a.team, a.halves, a.halves, a.count, Sum()))
CALL(grid_all_to_all, job.all_to_all<WholeGrid>(a.team, a.to, a.from, a.count))
CALL(grid_broadcast, job.broadcast<WholeGrid>(a.team, a.to, a.from, a.count, a.pe))
CALL(grid_reduce_scatter_halves, job.reduce_scatter<WholeGrid>(a.team, a.halves, a.halves, a.count, Sum()))
CALL(grid_barrier, job.barrier<WholeGrid>())

CALL(world_reduce, job.reduce<Block>(job.world(), a.to, a.from, a.count, Sum()))

// A team that the kernel loads takes registers, where one among its arguments does not.
CALL(stored_broadcast, job.broadcast<Block>(*a.stored_team, a.to, a.from, a.count, a.pe))
CALL(stored_collect, job.collect<Block>(*a.stored_team, a.to, a.from, a.count))
CALL(stored_fcollect, job.fcollect<Block>(*a.stored_team, a.to, a.from, a.count))
CALL(stored_all_to_all, job.all_to_all<Block>(*a.stored_team, a.to, a.from, a.count, a.strides))
CALL(stored_all_to_all_shares, job.all_to_all<Block>(*a.stored_team, a.to, a.from, a.shares))
CALL(stored_reduce, job.reduce<Block>(*a.stored_team, a.to, a.from, a.count, Sum()))
CALL(stored_reduce_scatter, job.reduce_scatter<Block>(*a.stored_team, a.to, a.from, a.count, Max()))

CALL(rocshmem_put_signal, rocshmem_double_put_signal_wg(a.to, a.from, a.count, a.word, 1, a.pe, a.pe))
CALL(rocshmem_broadcast, rocshmem_ctx_double_broadcast_wg(a.context, a.handle, a.to, a.from, a.pe, a.pe))
CALL(rocshmem_fcollect, rocshmem_ctx_double_fcollect_wg(a.context, a.handle, a.to, a.from, a.pe))
CALL(rocshmem_alltoall, rocshmem_ctx_double_alltoall_wg(a.context, a.handle, a.to, a.from, a.pe))
CALL(rocshmem_reduce, rocshmem_ctx_double_sum_reduce_wg(a.context, a.handle, a.to, a.from, a.pe))

// Without the asm statement in target::global(), nvcc 13.0 never finishes compiling this one.
CALL(rocshmem_query_and_reduce, *a.word = rocshmem_team_my_pe(a.handle);
     rocshmem_ctx_double_max_reduce_wg(a.context, a.handle, a.to, a.from, a.pe))
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace railyard::calls
