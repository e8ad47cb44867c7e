// The kernels' calls under C names, for compilers that link LLVM bitcode. docs/triton.md lists them.

#include <railyard/detail/api/inline_rows.hpp>
#include <railyard/faces/nv/host.hpp>
#include <railyard/faces/roc/host.hpp>

using railyard::BFloat16;
using railyard::Half;
using railyard::detail::Arithmetic;
using railyard::detail::Collective;
using railyard::nvshmem::Nvshmem;
using railyard::roc::Rocshmem;
using railyard::roc::world_handle;
using rocshmem::rocshmem_ctx_t;
using rocshmem::rocshmem_team_t;

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)

// Emitters for the rows of railyard/detail/api/rows.h. They make no form with a context.
#define DEFINE(Api, prefix, suffix, Group, R, N, call, parameters, arguments, ...) \
  extern "C" __device__ R prefix##N##call##suffix parameters \
  RAILYARD_KERNEL_BODY(R, , Api, Group, railyard::detail::ApiContext{}, __VA_ARGS__)

#define ROC(...) DEFINE(Rocshmem, rocshmem, , Thread, __VA_ARGS__)
#define ROC_WAVE(...) DEFINE(Rocshmem, rocshmem, _wave, Wave, __VA_ARGS__)
#define ROC_WG(...) DEFINE(Rocshmem, rocshmem, _wg, Block, __VA_ARGS__)
#define NV(...) DEFINE(Nvshmem, nvshmem, , Thread, __VA_ARGS__)
#define NVX(...) DEFINE(Nvshmem, nvshmemx, , Thread, __VA_ARGS__)
#define NV_WARP(...) DEFINE(Nvshmem, nvshmemx, _warp, Wave, __VA_ARGS__)
#define NV_BLOCK(...) DEFINE(Nvshmem, nvshmemx, _block, Block, __VA_ARGS__)

// Triton-distributed's names for rocSHMEM's calls.
#define WRAPPER(...) DEFINE(Rocshmem, rocshmem, _wrapper, Thread, __VA_ARGS__)
#define WRAPPER_WAVE(...) DEFINE(Rocshmem, rocshmem, _wave_wrapper, Wave, __VA_ARGS__)
#define WRAPPER_WG(...) DEFINE(Rocshmem, rocshmem, _wg_wrapper, Block, __VA_ARGS__)

// PyTorch's kernels call the collectives that are meant for one thread with all threads of a block.
#if defined(RAILYARD_FOR_PYTORCH)
#define NV_COLLECTIVE(...) DEFINE(Nvshmem, nvshmem, , Block, __VA_ARGS__)
#else
#define NV_COLLECTIVE NV
#endif

#define ROC_CTX ROC
#define ROC_WAVE_CTX ROC_WAVE
#define ROC_WG_CTX ROC_WG
#define NV_CTX NV
#define NV_WARP_CTX NV_WARP
#define NV_BLOCK_CTX NV_BLOCK
#define WRAPPER_CTX WRAPPER
#define WRAPPER_WAVE_CTX WRAPPER_WAVE
#define WRAPPER_WG_CTX WRAPPER_WG

// What both libraries have.

#define TYPES_OF_TRITON(M, F) \
  RAILYARD_TYPES_REAL(M, F) M(F, Half, _half) M(F, BFloat16, _bfloat16) \
  RAILYARD_TYPES_FIXED_SIGNED(M, F) RAILYARD_TYPES_FIXED_UNSIGNED(M, F) \
  RAILYARD_TYPES_NARROW_SIGNED(M, F) RAILYARD_TYPES_NARROW_UNSIGNED(M, F)

#define BASICS(F) \
  F(int, , _my_pe, (), (), core.my_pe()) \
  F(int, , _n_pes, (), (), core.n_pes()) \
  F(void*, , _ptr, (const void* dest, int pe), (), core.ptr(dest, pe)) \
  F(void, , _fence, (), (), core.fence()) \
  F(void, , _quiet, (), (), core.quiet())

#define WAITS(F, T, N) \
  F(void, N, _wait_until, (T* ivar, int cmp, T value), (), core.wait(ivar, cmp, value)) \
  F(int, N, _test, (T* ivar, int cmp, T value), (), core.test(ivar, cmp, value))
#define ON_A_WORD(F, T, N) \
  RAILYARD_ROWS_ELEMENT(F, T, N) RAILYARD_ROWS_ATOMIC_SET(F, T, N) RAILYARD_ROWS_ATOMIC_ADD(F, T, N) WAITS(F, T, N)

#define BY_A_THREAD(F, Team) \
  BASICS(F) RAILYARD_TYPES_WORD(ON_A_WORD, F) RAILYARD_TYPES_COUNTER(RAILYARD_ROWS_ATOMIC_INTEGER, F) \
  F(uint64_t, , _signal_fetch, (const uint64_t* word), (), core.fetch_signal(word)) \
  F(uint64_t, , _signal_wait_until, (uint64_t* word, int cmp, uint64_t value), (), core.wait(word, cmp, value)) \
  F(int, , _team_my_pe, (Team team), (), core.team_of(team).my_pe()) \
  F(int, , _team_n_pes, (Team team), (), core.team_of(team).n_pes()) \
  F(int, , _team_translate_pe, (Team from, int pe, Team to), (), core.team_of(from).translate(pe, core.team_of(to)))

#define TRANSFERS(F) RAILYARD_ROWS_RMA_SIZED(F, void, , mem, 1) RAILYARD_ROWS_PUT_SIGNAL_SIZED(F, void, , mem, 1)

#define SYNCS_OF_ALL(F, world) \
  F(void, , _barrier_all, (), (), core.collective(world, {Collective::barrier})) \
  F(void, , _sync_all, (), (), core.collective(world, {Collective::sync}))

#define REDUCTION(T, op) \
  {Collective::reduce, dest, source, static_cast<size_t>(count), sizeof(T)}, \
  {Arithmetic::Op::op, Arithmetic::kNumberOf<T>, sizeof(T)}

// NVSHMEM.

#define NV_MOVES_SIZED(F, T, N, S, W) \
  F(int, N, _broadcast##S, (int team, T* dest, const T* source, size_t count, int root), (), \
    core.collective(team, {Collective::broadcast, dest, source, count, W, root})) \
  F(int, N, _alltoall##S, (int team, T* dest, const T* source, size_t count), (), \
    core.collective(team, {Collective::all_to_all, dest, source, count, W})) \
  F(int, N, _fcollect##S, (int team, T* dest, const T* source, size_t count), (), \
    core.collective(team, {Collective::fcollect, dest, source, count, W}))
#define NV_REDUCE(F, T, N, name, Op, op) \
  F(int, N, name##_reduce, (int team, T* dest, const T* source, size_t count), (), core.reduce(team, REDUCTION(T, op)))
#define NV_TYPED(F, T, N) \
  NV_MOVES_SIZED(F, T, N, , sizeof(T)) RAILYARD_OPS_SUM_PRODUCT(NV_REDUCE, F, T, N) RAILYARD_OPS_MIN_MAX(NV_REDUCE, F, T, N)
#define NV_COLLECTIVES(F) \
  SYNCS_OF_ALL(F, NVSHMEM_TEAM_WORLD) NV_MOVES_SIZED(F, void, , mem, 1) TYPES_OF_TRITON(NV_TYPED, F) \
  F(int, , _barrier, (int team), (), core.collective(team, {Collective::barrier})) \
  F(int, , _team_sync, (int team), (), core.collective(team, {Collective::sync}))

BY_A_THREAD(NV, int) TRANSFERS(NV) TRANSFERS(NV_WARP) TRANSFERS(NV_BLOCK)
NV_COLLECTIVES(NV_COLLECTIVE) NV_COLLECTIVES(NV_WARP) NV_COLLECTIVES(NV_BLOCK)
NV_COLLECTIVE(int, , _sync, (int team), (), core.collective(team, {Collective::sync}))
NVX(void, , _signal_op, (uint64_t* word, uint64_t value, int op, int pe), (), core.signal(word, value, op, pe))
NVX(void*, , _mc_ptr, (int team, const void* dest), (), core.multicast_ptr(team, dest))

// rocSHMEM. PyTorch's own wrappers read the two variables.

#define ROC_COLLECTIVES(F) \
  F(void, , _ctx_alltoallmem, (rocshmem_ctx_t ctx, rocshmem_team_t team, void* dest, const void* source, int count), (), \
    core.on(ctx).collective(team, {Collective::all_to_all, dest, source, static_cast<size_t>(count), 1})) \
  F(void, , _ctx_broadcastmem, \
    (rocshmem_ctx_t ctx, rocshmem_team_t team, void* dest, const void* source, int count, int root), (), \
    core.on(ctx).collective(team, {Collective::broadcast, dest, source, static_cast<size_t>(count), 1, root}))

// The team is a number here, and only 0, the world, is one.
#define ROC_REDUCE(F, T, N, name, Op, op) \
  F(int, N, name##_reduce, (int team, T* dest, const T* source, int count), (), \
    core.reduce(team == 0 ? world_handle() : nullptr, REDUCTION(T, op)))
#define ROC_REDUCTIONS(F, T, N) RAILYARD_OPS_SUM_PRODUCT(ROC_REDUCE, F, T, N) RAILYARD_OPS_MIN_MAX(ROC_REDUCE, F, T, N)

BY_A_THREAD(ROC, rocshmem_team_t) TRANSFERS(ROC) TRANSFERS(ROC_WAVE) TRANSFERS(ROC_WG)
SYNCS_OF_ALL(ROC, world_handle()) SYNCS_OF_ALL(ROC_WAVE, world_handle()) SYNCS_OF_ALL(ROC_WG, world_handle())
#if !defined(__CUDACC__)  // where assemble.cmake changes how a context is passed
ROC_COLLECTIVES(ROC_WG)
#endif
TYPES_OF_TRITON(ROC_REDUCTIONS, ROC_WG) RAILYARD_TYPES_SIGNED(ROC_REDUCTIONS, ROC_WG) ROC_REDUCTIONS(ROC_WG, short, _short)

#define WRAPPERS(F) TRANSFERS(F) SYNCS_OF_ALL(F, world_handle())
BASICS(WRAPPER) WRAPPERS(WRAPPER) WRAPPERS(WRAPPER_WAVE) WRAPPERS(WRAPPER_WG)
RAILYARD_ROWS_ELEMENT(WRAPPER, int, _int) WAITS(WRAPPER, unsigned long, _ulong)
RAILYARD_ROWS_PUT_SIGNAL(WRAPPER, unsigned long, _ulong)

// NOLINTEND(bugprone-macro-parentheses)
    // clang-format on

    extern "C" {
  __device__ rocshmem_ctx_t ROCSHMEM_CTX_DEFAULT = {reinterpret_cast<void*>(railyard::roc::kContextBase), nullptr};
  __constant__ rocshmem_team_t ROCSHMEM_TEAM_WORLD = reinterpret_cast<rocshmem_team_t>(railyard::detail::kWorldTeam);
}
