/* OpenSHMEM's calls, as the rows that railyard/detail/api/rows.h describes. shmem.h makes declarations and overloads of
 * them, and the library makes the definitions. Any host thread may make a call, at the same time as others, unless its
 * family says otherwise. */
#ifndef RAILYARD_SHMEM_CALLS_H
#define RAILYARD_SHMEM_CALLS_H

#include <railyard/detail/api/rows.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* Puts, gets and puts with a signal, as in rows.h, and blocking strided ones. S is the size in a call's name, and W the
 * bytes of an element. */
#define RAILYARD_SHMEM_STRIDED(F, T, N, call, action, W) \
  F##_CTX(void, N, call, (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
          (dest, source, dst, sst, nelems, pe), core.action(dest, source, {dst, sst}, nelems, W, pe))
#define RAILYARD_SHMEM_SIZED(F, T, N, S, W) \
  RAILYARD_ROWS_RMA_SIZED(F, T, N, S, W) RAILYARD_ROWS_PUT_SIGNAL_SIZED(F, T, N, S, W) \
  RAILYARD_SHMEM_STRIDED(F, T, N, _iput##S, put_strided, W) RAILYARD_SHMEM_STRIDED(F, T, N, _iget##S, get_strided, W)
#define RAILYARD_SHMEM_TRANSFERS(F, T, N) RAILYARD_SHMEM_SIZED(F, T, N, , sizeof(T)) RAILYARD_ROWS_ELEMENT(F, T, N)

/* Atomics, as in rows.h. The _nbi forms have already stored the old value in `fetch` when they return. */
#define RAILYARD_SHMEM_FETCH_NBI(F, T, N, call, op) \
  F##_CTX(void, N, call, (T* fetch, T* dest, T value, int pe), (fetch, dest, value, pe), \
          *fetch = core.fetch_update(dest, Atomic::op, value, pe))
#define RAILYARD_SHMEM_WORD_ATOMICS(F, T, N) \
  RAILYARD_ROWS_ATOMIC_SET(F, T, N) RAILYARD_SHMEM_FETCH_NBI(F, T, N, _atomic_swap_nbi, set) \
  F##_CTX(T, N, _atomic_fetch, (const T* source, int pe), (source, pe), core.load(source, pe)) \
  F##_CTX(void, N, _atomic_fetch_nbi, (T* fetch, const T* source, int pe), (fetch, source, pe), \
          *fetch = core.load(source, pe))
#define RAILYARD_SHMEM_COUNTER_ATOMICS(F, T, N) \
  RAILYARD_ROWS_ATOMIC_ADD(F, T, N) RAILYARD_ROWS_ATOMIC_INTEGER(F, T, N) \
  RAILYARD_SHMEM_FETCH_NBI(F, T, N, _atomic_fetch_add_nbi, add) \
  F##_CTX(void, N, _atomic_fetch_inc_nbi, (T* fetch, T* dest, int pe), (fetch, dest, pe), \
          *fetch = core.fetch_update(dest, Atomic::add, 1, pe)) \
  F##_CTX(void, N, _atomic_compare_swap_nbi, (T* fetch, T* dest, T cond, T value, int pe), \
          (fetch, dest, cond, value, pe), *fetch = core.compare_swap(dest, cond, value, pe))
#define RAILYARD_SHMEM_MASK_ATOMICS(F, T, N) \
  RAILYARD_ROWS_ATOMIC_BITWISE(F, T, N) RAILYARD_SHMEM_FETCH_NBI(F, T, N, _atomic_fetch_and_nbi, bit_and) \
  RAILYARD_SHMEM_FETCH_NBI(F, T, N, _atomic_fetch_or_nbi, bit_or) \
  RAILYARD_SHMEM_FETCH_NBI(F, T, N, _atomic_fetch_xor_nbi, bit_xor)

/* Waits and tests, as in rows.h, and tests of several words. */
#define RAILYARD_SHMEM_WAITS(F, T, N) RAILYARD_ROWS_WAIT(F, T, N) RAILYARD_ROWS_WATCH(F, int, T, N, _test, test_many)

/* Collectives. One thread of each member makes the call, and a PE is in one collective of a team at a time. On return
 * the caller's destination is filled, and its source may be reused. */
#define RAILYARD_SHMEM_ON_TEAM(F, T, N, call, ...) \
  F(int, N, call, (shmem_team_t team, T* dest, const T* source, size_t nelems), (team, dest, source, nelems), \
    core.collective(team, __VA_ARGS__))
#define RAILYARD_SHMEM_EXCHANGES(F, T, N, S, W) \
  RAILYARD_SHMEM_ON_TEAM(F, T, N, _collect##S, {Collective::collect, dest, source, nelems, W}) \
  RAILYARD_SHMEM_ON_TEAM(F, T, N, _fcollect##S, {Collective::fcollect, dest, source, nelems, W}) \
  RAILYARD_SHMEM_ON_TEAM(F, T, N, _alltoall##S, {Collective::all_to_all, dest, source, nelems, W}) \
  F(int, N, _alltoalls##S, (shmem_team_t team, T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
    (team, dest, source, dst, sst, nelems), \
    core.collective(team, {Collective::all_to_all, dest, source, nelems, W, 0, false, {dst, sst}})) \
  F(int, N, _broadcast##S, (shmem_team_t team, T* dest, const T* source, size_t nelems, int PE_root), \
    (team, dest, source, nelems, PE_root), core.collective(team, {Collective::broadcast, dest, source, nelems, W, PE_root}))
#define RAILYARD_SHMEM_COLLECTIVES(F, T, N) RAILYARD_SHMEM_EXCHANGES(F, T, N, , sizeof(T))

#define RAILYARD_SHMEM_REDUCE(F, T, N, name, Op, op) \
  RAILYARD_SHMEM_ON_TEAM(F, T, N, name##_reduce, {Collective::reduce, dest, source, nelems, sizeof(T)}, combine<T, Op>())
#define RAILYARD_SHMEM_BITS_REDUCE(F, T, N) RAILYARD_OPS_BITWISE(RAILYARD_SHMEM_REDUCE, F, T, N)
#define RAILYARD_SHMEM_DATA_REDUCE(F, T, N) RAILYARD_OPS_MIN_MAX(RAILYARD_SHMEM_REDUCE, F, T, N)
#define RAILYARD_SHMEM_NUMBER_REDUCE(F, T, N) RAILYARD_OPS_SUM_PRODUCT(RAILYARD_SHMEM_REDUCE, F, T, N)

/* Deprecated names of atomics and waits. */
#define RAILYARD_SHMEM_OLD_WORD_ATOMICS(F, T, N) \
  F(T, N, _fetch, (const T* source, int pe), (source, pe), core.load(source, pe)) \
  F(void, N, _set, (T* dest, T value, int pe), (dest, value, pe), core.update(dest, Atomic::set, value, pe)) \
  F(T, N, _swap, (T* dest, T value, int pe), (dest, value, pe), core.fetch_update(dest, Atomic::set, value, pe))
#define RAILYARD_SHMEM_OLD_COUNTER_ATOMICS(F, T, N) \
  F(void, N, _add, (T* dest, T value, int pe), (dest, value, pe), core.update(dest, Atomic::add, value, pe)) \
  F(T, N, _fadd, (T* dest, T value, int pe), (dest, value, pe), core.fetch_update(dest, Atomic::add, value, pe)) \
  F(void, N, _inc, (T* dest, int pe), (dest, pe), core.update(dest, Atomic::add, 1, pe)) \
  F(T, N, _finc, (T* dest, int pe), (dest, pe), core.fetch_update(dest, Atomic::add, 1, pe)) \
  F(T, N, _cswap, (T* dest, T cond, T value, int pe), (dest, cond, value, pe), core.compare_swap(dest, cond, value, pe))
#define RAILYARD_SHMEM_OLD_WAIT(F, T, N) \
  F(void, N, _wait, (T* ivar, T cmp_value), (ivar, cmp_value), core.wait(ivar, SHMEM_CMP_NE, cmp_value))

/* Deprecated collectives on an active set. One thread of each of its PEs makes the call, and a PE is in one such call at
 * a time. The work arrays are not used. */
#define RAILYARD_SHMEM_SET int PE_start, int logPE_stride, int PE_size
#define RAILYARD_SHMEM_ON_SET(F, N, call, parameters, ...) \
  F(void, N, call, parameters, (), core.collective_on_set(PE_start, logPE_stride, PE_size, __VA_ARGS__))
#define RAILYARD_SHMEM_OLD_EXCHANGE(F, call, kind, W) \
  RAILYARD_SHMEM_ON_SET(F, , call, (void* dest, const void* source, size_t nelems, RAILYARD_SHMEM_SET, long* pSync), \
                        {Collective::kind, dest, source, nelems, W})
#define RAILYARD_SHMEM_OLD_EXCHANGES(F, S, W) \
  RAILYARD_SHMEM_OLD_EXCHANGE(F, _collect##S, collect, W) \
  RAILYARD_SHMEM_OLD_EXCHANGE(F, _fcollect##S, fcollect, W) \
  RAILYARD_SHMEM_OLD_EXCHANGE(F, _alltoall##S, all_to_all, W) \
  RAILYARD_SHMEM_ON_SET(F, , _alltoalls##S, \
    (void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, RAILYARD_SHMEM_SET, long* pSync), \
    {Collective::all_to_all, dest, source, nelems, W, 0, false, {dst, sst}}) \
  RAILYARD_SHMEM_ON_SET(F, , _broadcast##S, \
    (void* dest, const void* source, size_t nelems, int PE_root, RAILYARD_SHMEM_SET, long* pSync), \
    {Collective::broadcast, dest, source, nelems, W, PE_root, true})
#define RAILYARD_SHMEM_TO_ALL(F, T, N, name, Op, op) \
  RAILYARD_SHMEM_ON_SET(F, N, name##_to_all, (T* dest, const T* source, int nreduce, RAILYARD_SHMEM_SET, T* pWrk, long* pSync), \
                        {Collective::reduce, dest, source, size_t(nreduce), sizeof(T)}, combine<T, Op>())
#define RAILYARD_SHMEM_BITS_TO_ALL(F, T, N) RAILYARD_OPS_BITWISE(RAILYARD_SHMEM_TO_ALL, F, T, N)
#define RAILYARD_SHMEM_DATA_TO_ALL(F, T, N) RAILYARD_OPS_MIN_MAX(RAILYARD_SHMEM_TO_ALL, F, T, N)
#define RAILYARD_SHMEM_NUMBER_TO_ALL(F, T, N) RAILYARD_OPS_SUM_PRODUCT(RAILYARD_SHMEM_TO_ALL, F, T, N)

/* The calls that also have a type-generic form. D is empty, or _DISTINCT. */
#define RAILYARD_SHMEM_GENERIC_POINT_TO_POINT(F, D) \
  RAILYARD_TYPES_DATA##D(RAILYARD_SHMEM_TRANSFERS, F) \
  RAILYARD_TYPES_WORD##D(RAILYARD_SHMEM_WORD_ATOMICS, F) \
  RAILYARD_TYPES_COUNTER##D(RAILYARD_SHMEM_COUNTER_ATOMICS, F) \
  RAILYARD_TYPES_MASK##D(RAILYARD_SHMEM_MASK_ATOMICS, F) \
  RAILYARD_TYPES_FLAG##D(RAILYARD_SHMEM_WAITS, F) \
  RAILYARD_TYPES_WORD##D(RAILYARD_SHMEM_OLD_WORD_ATOMICS, F) \
  RAILYARD_TYPES_COUNTER##D(RAILYARD_SHMEM_OLD_COUNTER_ATOMICS, F) \
  RAILYARD_TYPES_FLAG##D(RAILYARD_SHMEM_OLD_WAIT, F)
#define RAILYARD_SHMEM_GENERIC_COLLECTIVE(F, D) \
  RAILYARD_TYPES_DATA##D(RAILYARD_SHMEM_COLLECTIVES, F) \
  RAILYARD_TYPES_BITS##D(RAILYARD_SHMEM_BITS_REDUCE, F) \
  RAILYARD_TYPES_DATA##D(RAILYARD_SHMEM_DATA_REDUCE, F) \
  RAILYARD_TYPES_NUMBER##D(RAILYARD_SHMEM_NUMBER_REDUCE, F)

#define RAILYARD_SHMEM_POINT_TO_POINT(F) \
  RAILYARD_SHMEM_GENERIC_POINT_TO_POINT(F, ) \
  RAILYARD_ROWS_RMA_SIZED(F, void, , mem, 1) RAILYARD_ROWS_PUT_SIGNAL_SIZED(F, void, , mem, 1) \
  RAILYARD_SHMEM_SIZED(F, void, , 8, 1) RAILYARD_SHMEM_SIZED(F, void, , 16, 2) RAILYARD_SHMEM_SIZED(F, void, , 32, 4) \
  RAILYARD_SHMEM_SIZED(F, void, , 64, 8) RAILYARD_SHMEM_SIZED(F, void, , 128, 16)
#define RAILYARD_SHMEM_COLLECTIVE(F) \
  RAILYARD_SHMEM_GENERIC_COLLECTIVE(F, ) \
  RAILYARD_SHMEM_EXCHANGES(F, void, , mem, 1) \
  RAILYARD_SHMEM_OLD_EXCHANGES(F, 32, 4) RAILYARD_SHMEM_OLD_EXCHANGES(F, 64, 8) \
  RAILYARD_TYPES_BITS(RAILYARD_SHMEM_BITS_TO_ALL, F) \
  RAILYARD_TYPES_SIGNED(RAILYARD_SHMEM_BITS_TO_ALL, F) RAILYARD_SHMEM_BITS_TO_ALL(F, short, _short) \
  RAILYARD_TYPES_DATA(RAILYARD_SHMEM_DATA_TO_ALL, F) \
  RAILYARD_TYPES_NUMBER(RAILYARD_SHMEM_NUMBER_TO_ALL, F)

/* The job. One thread of every PE calls init and finalize, which nest; finalize includes a barrier. The rest are local. */
#define RAILYARD_SHMEM_JOB(F) \
  F(void, , _init, (void), (), start()) \
  F(int, , _init_thread, (int requested, int* provided), (), (start(), give(provided, SHMEM_THREAD_MULTIPLE), 0)) \
  F(void, , _query_thread, (int* provided), (), give(provided, SHMEM_THREAD_MULTIPLE)) \
  F(void, , _finalize, (void), (), finish()) \
  F(int, , _my_pe, (void), (), my_pe()) \
  F(int, , _n_pes, (void), (), n_pes()) \
  F(int, , _pe_accessible, (int pe), (), pe >= 0 && pe < n_pes()) \
  F(int, , _addr_accessible, (const void* addr, int pe), (), pe >= 0 && pe < n_pes() && is_symmetric(addr)) \
  F(void*, , _ptr, (const void* dest, int pe), (), pointer_on(world(), dest, pe)) \
  F(void*, , _team_ptr, (shmem_team_t team, const void* dest, int pe), (), pointer_on(core.team_of(team), dest, pe)) \
  F(void, , _info_get_version, (int* major, int* minor), (), \
    (give(major, SHMEM_MAJOR_VERSION), give(minor, SHMEM_MINOR_VERSION))) \
  F(void, , _info_get_name, (char* name), (), std::strcpy(name, SHMEM_VENDOR_STRING)) \
  F(void, , _pcontrol, (int level, ...), (), void())

/* The heap. One thread of every PE makes the call, with the same arguments. It includes a barrier, unless there is
 * nothing to allocate or to free. */
#define RAILYARD_SHMEM_MEMORY(F) \
  F(void*, , _malloc, (size_t size), (), allocate(size, 1)) \
  F(void*, , _malloc_with_hints, (size_t size, long hints), (), allocate(size, 1)) \
  F(void*, , _align, (size_t alignment, size_t size), (), allocate(size, alignment)) \
  F(void*, , _calloc, (size_t count, size_t size), (), allocate_zeroed(count, size)) \
  F(void*, , _realloc, (void* ptr, size_t size), (), reallocate(ptr, size)) \
  F(void, , _free, (void* ptr), (), deallocate(ptr))

/* Teams. One thread of every member of the parent calls a split. Each member destroys a team for itself, after its last
 * collective on it; that starts with a quiet. The rest are local. */
#define RAILYARD_SHMEM_TEAMS(F) \
  F(int, , _team_my_pe, (shmem_team_t team), (), core.team_of(team).my_pe()) \
  F(int, , _team_n_pes, (shmem_team_t team), (), core.team_of(team).n_pes()) \
  F(int, , _team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team), (), \
    core.team_of(src_team).translate(src_pe, core.team_of(dest_team))) \
  F(int, , _team_get_config, (shmem_team_t team, long config_mask, shmem_team_config_t* config), (), \
    read_config(core.team_of(team), config_mask, config)) \
  F(int, , _team_split_strided, (shmem_team_t parent_team, int start, int stride, int size, \
    const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team), (), \
    keep_configs(core.split(parent_team, start, stride, size, new_team), {{config, config_mask, new_team}})) \
  F(int, , _team_split_2d, (shmem_team_t parent_team, int xrange, const shmem_team_config_t* xaxis_config, \
    long xaxis_mask, shmem_team_t* xaxis_team, const shmem_team_config_t* yaxis_config, long yaxis_mask, \
    shmem_team_t* yaxis_team), (), \
    keep_configs(core.split_2d(parent_team, xrange, xaxis_team, yaxis_team), \
                 {{xaxis_config, xaxis_mask, xaxis_team}, {yaxis_config, yaxis_mask, yaxis_team}})) \
  F(void, , _team_destroy, (shmem_team_t team), (), \
    team != SHMEM_TEAM_INVALID ? (core.quiet(), core.destroy_team(team)) : void())

/* Contexts are local to a PE. Destroying one starts with a quiet. */
#define RAILYARD_SHMEM_CONTEXTS(F) \
  F(int, , _ctx_create, (long options, shmem_ctx_t* ctx), (), core.create_context(SHMEM_TEAM_WORLD, ctx)) \
  F(int, , _team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* ctx), (), core.create_context(team, ctx)) \
  F(void, , _ctx_destroy, (shmem_ctx_t ctx), (), core.destroy_context(not_default(ctx))) \
  F(int, , _ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team), (), \
    (*team = ctx != SHMEM_CTX_INVALID ? core.on(ctx).context_team() : SHMEM_TEAM_INVALID) == SHMEM_TEAM_INVALID)

/* Ordering. After a fence, each PE gets the caller's earlier puts and atomics before its later ones. A quiet completes all
 * that the caller has started, on every context. Syncs and barriers are collectives: a sync returns once all members
 * have called it, and a barrier is a quiet and then a sync. A lock serves PEs in the order in which they ask, and
 * clearing it starts with a quiet. */
#define RAILYARD_SHMEM_ORDERING(F) \
  F(void, , _fence, (void), (), fence()) \
  F(void, , _quiet, (void), (), quiet()) \
  F(void, , _ctx_fence, (shmem_ctx_t ctx), (), ctx != SHMEM_CTX_INVALID ? core.on(ctx).fence() : void()) \
  F(void, , _ctx_quiet, (shmem_ctx_t ctx), (), ctx != SHMEM_CTX_INVALID ? core.on(ctx).quiet() : void()) \
  F(void, , _barrier_all, (void), (), barrier()) \
  F(void, , _sync_all, (void), (), sync(world())) \
  F(int, , _team_sync, (shmem_team_t team), (), core.collective(team, {Collective::sync})) \
  RAILYARD_SHMEM_ON_SET(F, , _barrier, (RAILYARD_SHMEM_SET, long* pSync), {Collective::barrier}) \
  RAILYARD_SHMEM_ON_SET(F, , _sync, (RAILYARD_SHMEM_SET, long* pSync), {Collective::sync}) \
  F(uint64_t, , _signal_fetch, (const uint64_t* sig_addr), (), core.load(sig_addr, my_pe())) \
  F(uint64_t, , _signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value), (), \
    core.wait(sig_addr, cmp, cmp_value)) \
  F(void, , _set_lock, (long* lock), (), railyard::lock(lock_word(lock))) \
  F(int, , _test_lock, (long* lock), (), !try_lock(lock_word(lock))) \
  F(void, , _clear_lock, (long* lock), (), unlock(lock_word(lock)))

/* Deprecated cache management, which does nothing. */
#define RAILYARD_SHMEM_CACHE(F) \
  F(void, , _clear_cache_inv, (void), (), void()) \
  F(void, , _set_cache_inv, (void), (), void()) \
  F(void, , _clear_cache_line_inv, (void* dest), (), void()) \
  F(void, , _set_cache_line_inv, (void* dest), (), void()) \
  F(void, , _udcflush, (void), (), void()) \
  F(void, , _udcflush_line, (void* dest), (), void())

#define RAILYARD_SHMEM_ALL(F) \
  RAILYARD_SHMEM_JOB(F) RAILYARD_SHMEM_MEMORY(F) RAILYARD_SHMEM_TEAMS(F) RAILYARD_SHMEM_CONTEXTS(F) \
  RAILYARD_SHMEM_ORDERING(F) RAILYARD_SHMEM_CACHE(F) RAILYARD_SHMEM_POINT_TO_POINT(F) RAILYARD_SHMEM_COLLECTIVE(F)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
