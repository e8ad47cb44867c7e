#include "runtime/pe/team_kernels.hpp"

#include <array>
#include <railyard/railyard.hpp>

namespace railyard::on_pe {
namespace {

#define BY_BLOCK(name) job.name<Block>
__device__ inline void call_by_block(const Handle& job, const TeamCall& call) { RAILYARD_TEST_EXCHANGE(call, BY_BLOCK) }

template <Exchange Kind>
__global__ void __launch_bounds__(1024) team_kernel(Handle job, TeamCall call, Staging staging) {
  __shared__ double shared[Staging::kMostShared];
  call.exchange = Kind;
  double* const from = staging.is_shared ? shared : const_cast<double*>(call.from);
  call.from = from;
  const unsigned first = Block::size() - 1 - Block::rank();  // not the thread's share of a copy
  RAILYARD_ROLLED
  for (unsigned error = 2; error-- != 0;) {
    RAILYARD_ROLLED
    for (unsigned i = first; i < staging.size; i += Block::size()) from[i] = staging.source[i] + error;
    call_by_block(job, call);
    RAILYARD_ROLLED
    for (unsigned i = first; i < staging.size; i += Block::size()) {
      staging.result[i] = call.to[i];
      from[i] = -2;
    }
  }
}

#define BY_GRID(name) job.name<WholeGrid>
template <Exchange Kind>
__global__ void grid_kernel(Handle job, TeamCall call) {
  call.exchange = Kind;
  RAILYARD_TEST_EXCHANGE(call, BY_GRID)
}

__global__ void __launch_bounds__(1024)
    small_groups_kernel(Handle job, Team team, double* to, double* from, std::size_t count) {
  job.reduce<Wave>(team, to, from, count, Sum());
  if (threadIdx.x == 0) job.broadcast(team, from, to, 1, 0);
}

__global__ void strided_kernel(Handle job, Word* to, const Word* from, Word* back, std::size_t count) {
  const int next = (job.my_pe() + 1) % job.n_pes();
  job.put<Block>(to, from, Strides{3, 2}, count, next);
  job.quiet<Block>();
  job.get<Block>(back, to, Strides{1, 3}, count, next);
}

__global__ void lock_kernel(Handle job, Word* lock, Word* guarded, unsigned times) {
  const int last = job.n_pes() - 1;
  for (unsigned i = 0; i < times; ++i) {
    if (!job.try_lock(lock)) job.lock(lock);
    job.p(guarded, job.g(guarded, last) + 1, last);
    job.unlock(lock);
  }
}

__global__ void watch_kernel(Handle job, const int* words, std::size_t count, std::size_t* results) {
  const Watch<int> watch{words, count, Compare::ge, 5};
  results[0] = job.test_all(watch) ? 1 : 0;
  results[1] = job.wait_any(watch);
  results[2] = job.wait_some(watch, results + 3);
}

}  // namespace

void launch_team_call(const TeamCall& call, const Staging& staging, unsigned threads) {
  using enum Exchange;
  constexpr std::array kKernels{team_kernel<broadcast>,  team_kernel<collect>,      team_kernel<fcollect>,
                                team_kernel<all_to_all>, team_kernel<strided>,      team_kernel<shares>,
                                team_kernel<sum>,        team_kernel<scattered_max>};
  launch(kKernels.at(static_cast<std::size_t>(call.exchange)), {1, threads}, handle(), call, staging);
}

void launch_grid_call(const TeamCall& call, unsigned blocks, unsigned threads) {
  using enum Exchange;
  constexpr std::array kKernels{grid_kernel<broadcast>,  grid_kernel<collect>,      grid_kernel<fcollect>,
                                grid_kernel<all_to_all>, grid_kernel<strided>,      grid_kernel<shares>,
                                grid_kernel<sum>,        grid_kernel<scattered_max>};
  launch_resident(kKernels.at(static_cast<std::size_t>(call.exchange)), {blocks, threads}, handle(), call);
}

void launch_small_groups(Team team, double* to, double* from, std::size_t count) {
  launch(small_groups_kernel, {1, 7}, handle(), team, to, from, count);
}

void launch_strided(Word* to, const Word* from, Word* back, std::size_t count) {
  launch(strided_kernel, {1, 5}, handle(), to, from, back, count);
}

void launch_under_lock(Word* lock, Word* guarded, unsigned times) {
  launch(lock_kernel, {}, handle(), lock, guarded, times);
}

void launch_watches(const int* words, std::size_t count, std::size_t* results) {
  launch(watch_kernel, {}, handle(), words, count, results);
}

}  // namespace railyard::on_pe
