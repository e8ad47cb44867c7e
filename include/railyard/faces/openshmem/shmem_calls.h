/* OpenSHMEM's typed and sized calls, listed once. A row is
 *
 *   F(result, _type, _call, (parameters), (arguments), what the library does)
 *
 * and a row of F##_CTX has a form with a context too. shmem.h makes declarations and overloads of the rows, and the
 * library definitions. */
#ifndef RAILYARD_SHMEM_CALLS_H
#define RAILYARD_SHMEM_CALLS_H

#include <railyard/faces/types.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define RAILYARD_SHMEM_MOVE(F, T, N, call, ...) \
  F##_CTX(void, N, call, (T* dest, const T* source, size_t nelems, int pe), (dest, source, nelems, pe), __VA_ARGS__)
#define RAILYARD_SHMEM_SIGNAL(F, T, N, call, ...) \
  F##_CTX(void, N, call, \
          (T* dest, const T* source, size_t nelems, uint64_t* sig_addr, uint64_t signal, int sig_op, int pe), \
          (dest, source, nelems, sig_addr, signal, sig_op, pe), __VA_ARGS__)
#define RAILYARD_SHMEM_STRIDED(F, T, N, call, ...) \
  F##_CTX(void, N, call, (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
          (dest, source, dst, sst, nelems, pe), __VA_ARGS__)

/* S is the size in a call's name, and W the bytes of an element. */
#define RAILYARD_SHMEM_DENSE(F, T, N, S, W) \
  RAILYARD_SHMEM_MOVE(F, T, N, _put##S, put(dest, source, nelems, W, pe, true)) \
  RAILYARD_SHMEM_MOVE(F, T, N, _put##S##_nbi, put(dest, source, nelems, W, pe, false)) \
  RAILYARD_SHMEM_MOVE(F, T, N, _get##S, get(dest, source, nelems, W, pe, true)) \
  RAILYARD_SHMEM_MOVE(F, T, N, _get##S##_nbi, get(dest, source, nelems, W, pe, false)) \
  RAILYARD_SHMEM_SIGNAL(F, T, N, _put##S##_signal, put_signal(dest, source, nelems, W, sig_addr, signal, sig_op, pe, true)) \
  RAILYARD_SHMEM_SIGNAL(F, T, N, _put##S##_signal_nbi, put_signal(dest, source, nelems, W, sig_addr, signal, sig_op, pe, false))
#define RAILYARD_SHMEM_SIZED(F, T, N, S, W) \
  RAILYARD_SHMEM_DENSE(F, T, N, S, W) \
  RAILYARD_SHMEM_STRIDED(F, T, N, _iput##S, iput(dest, source, dst, sst, nelems, W, pe)) \
  RAILYARD_SHMEM_STRIDED(F, T, N, _iget##S, iget(dest, source, dst, sst, nelems, W, pe))
#define RAILYARD_SHMEM_TRANSFERS(F, T, N) \
  RAILYARD_SHMEM_SIZED(F, T, N, , sizeof(T)) \
  F##_CTX(void, N, _p, (T* dest, T value, int pe), (dest, value, pe), p(dest, value, pe)) \
  F##_CTX(T, N, _g, (const T* source, int pe), (source, pe), g(source, pe))

#define RAILYARD_SHMEM_UPDATE(F, T, N, call, op) \
  F##_CTX(void, N, call, (T* dest, T value, int pe), (dest, value, pe), update(dest, Atomic::op, value, pe))
#define RAILYARD_SHMEM_FETCHING(F, T, N, call, op) \
  F##_CTX(T, N, call, (T* dest, T value, int pe), (dest, value, pe), fetch_update(dest, Atomic::op, value, pe)) \
  F##_CTX(void, N, call##_nbi, (T* fetch, T* dest, T value, int pe), (fetch, dest, value, pe), \
          void(*fetch = fetch_update(dest, Atomic::op, value, pe)))
#define RAILYARD_SHMEM_WORD_ATOMICS(F, T, N) \
  RAILYARD_SHMEM_UPDATE(F, T, N, _atomic_set, set) \
  RAILYARD_SHMEM_FETCHING(F, T, N, _atomic_swap, set) \
  F##_CTX(T, N, _atomic_fetch, (const T* source, int pe), (source, pe), load(source, pe)) \
  F##_CTX(void, N, _atomic_fetch_nbi, (T* fetch, const T* source, int pe), (fetch, source, pe), \
          void(*fetch = load(source, pe)))
#define RAILYARD_SHMEM_COUNTER_ATOMICS(F, T, N) \
  RAILYARD_SHMEM_UPDATE(F, T, N, _atomic_add, add) \
  RAILYARD_SHMEM_FETCHING(F, T, N, _atomic_fetch_add, add) \
  F##_CTX(void, N, _atomic_inc, (T* dest, int pe), (dest, pe), update(dest, Atomic::add, 1, pe)) \
  F##_CTX(T, N, _atomic_fetch_inc, (T* dest, int pe), (dest, pe), fetch_update(dest, Atomic::add, 1, pe)) \
  F##_CTX(void, N, _atomic_fetch_inc_nbi, (T* fetch, T* dest, int pe), (fetch, dest, pe), \
          void(*fetch = fetch_update(dest, Atomic::add, 1, pe))) \
  F##_CTX(T, N, _atomic_compare_swap, (T* dest, T cond, T value, int pe), (dest, cond, value, pe), \
          swap_if(dest, cond, value, pe)) \
  F##_CTX(void, N, _atomic_compare_swap_nbi, (T* fetch, T* dest, T cond, T value, int pe), \
          (fetch, dest, cond, value, pe), void(*fetch = swap_if(dest, cond, value, pe)))
#define RAILYARD_SHMEM_MASK_ATOMICS(F, T, N) \
  RAILYARD_SHMEM_UPDATE(F, T, N, _atomic_and, bit_and) RAILYARD_SHMEM_FETCHING(F, T, N, _atomic_fetch_and, bit_and) \
  RAILYARD_SHMEM_UPDATE(F, T, N, _atomic_or, bit_or) RAILYARD_SHMEM_FETCHING(F, T, N, _atomic_fetch_or, bit_or) \
  RAILYARD_SHMEM_UPDATE(F, T, N, _atomic_xor, bit_xor) RAILYARD_SHMEM_FETCHING(F, T, N, _atomic_fetch_xor, bit_xor)

#define RAILYARD_SHMEM_WATCH(F, R, T, N, call, native) \
  F(R, N, call, (T* ivars, size_t nelems, const int* status, int cmp, T cmp_value), \
    (ivars, nelems, status, cmp, cmp_value), native(watch<T>(ivars, nelems, status, cmp, cmp_value, nullptr))) \
  F(R, N, call##_vector, (T* ivars, size_t nelems, const int* status, int cmp, T* cmp_values), \
    (ivars, nelems, status, cmp, cmp_values), native(watch<T>(ivars, nelems, status, cmp, 0, cmp_values)))
#define RAILYARD_SHMEM_WATCH_SOME(F, T, N, call, native) \
  F(size_t, N, call, (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, T cmp_value), \
    (ivars, nelems, indices, status, cmp, cmp_value), \
    native(watch<T>(ivars, nelems, status, cmp, cmp_value, nullptr), indices)) \
  F(size_t, N, call##_vector, (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, T* cmp_values), \
    (ivars, nelems, indices, status, cmp, cmp_values), \
    native(watch<T>(ivars, nelems, status, cmp, 0, cmp_values), indices))
#define RAILYARD_SHMEM_WAITS(F, T, N) \
  F(void, N, _wait_until, (T* ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value), void(await(ivar, cmp, cmp_value))) \
  F(int, N, _test, (T* ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value), holds(ivar, cmp, cmp_value)) \
  RAILYARD_SHMEM_WATCH(F, void, T, N, _wait_until_all, wait_all) \
  RAILYARD_SHMEM_WATCH(F, size_t, T, N, _wait_until_any, wait_any) \
  RAILYARD_SHMEM_WATCH(F, int, T, N, _test_all, test_all) \
  RAILYARD_SHMEM_WATCH(F, size_t, T, N, _test_any, test_any) \
  RAILYARD_SHMEM_WATCH_SOME(F, T, N, _wait_until_some, wait_some) \
  RAILYARD_SHMEM_WATCH_SOME(F, T, N, _test_some, test_some)

#define RAILYARD_SHMEM_ON_TEAM(F, T, N, call, ...) \
  F(int, N, call, (shmem_team_t team, T* dest, const T* source, size_t nelems), (team, dest, source, nelems), __VA_ARGS__)
#define RAILYARD_SHMEM_EXCHANGES(F, T, N, S, W) \
  RAILYARD_SHMEM_ON_TEAM(F, T, N, _collect##S, on_team(team, {Collective::collect, dest, source, nelems, W})) \
  RAILYARD_SHMEM_ON_TEAM(F, T, N, _fcollect##S, on_team(team, {Collective::fcollect, dest, source, nelems, W})) \
  RAILYARD_SHMEM_ON_TEAM(F, T, N, _alltoall##S, on_team(team, {Collective::all_to_all, dest, source, nelems, W})) \
  F(int, N, _alltoalls##S, (shmem_team_t team, T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
    (team, dest, source, dst, sst, nelems), \
    on_team(team, {Collective::all_to_all, dest, source, nelems, W, 0, false, {dst, sst}})) \
  F(int, N, _broadcast##S, (shmem_team_t team, T* dest, const T* source, size_t nelems, int PE_root), \
    (team, dest, source, nelems, PE_root), on_team(team, {Collective::broadcast, dest, source, nelems, W, PE_root}))
#define RAILYARD_SHMEM_COLLECTIVES(F, T, N) RAILYARD_SHMEM_EXCHANGES(F, T, N, , sizeof(T))

#define RAILYARD_SHMEM_REDUCE(F, T, N, call, Op) \
  RAILYARD_SHMEM_ON_TEAM(F, T, N, call##_reduce, \
                         on_team(team, {Collective::reduce, dest, source, nelems, sizeof(T)}, combine<T, Op>))
#define RAILYARD_SHMEM_BITWISE(M, F, T, N) M(F, T, N, _and, BitAnd) M(F, T, N, _or, BitOr) M(F, T, N, _xor, BitXor)
#define RAILYARD_SHMEM_BY_SIZE(M, F, T, N) M(F, T, N, _min, Min) M(F, T, N, _max, Max)
#define RAILYARD_SHMEM_ARITHMETIC(M, F, T, N) M(F, T, N, _sum, Sum) M(F, T, N, _prod, Product)
#define RAILYARD_SHMEM_BITS_REDUCE(F, T, N) RAILYARD_SHMEM_BITWISE(RAILYARD_SHMEM_REDUCE, F, T, N)
#define RAILYARD_SHMEM_DATA_REDUCE(F, T, N) RAILYARD_SHMEM_BY_SIZE(RAILYARD_SHMEM_REDUCE, F, T, N)
#define RAILYARD_SHMEM_NUMBER_REDUCE(F, T, N) RAILYARD_SHMEM_ARITHMETIC(RAILYARD_SHMEM_REDUCE, F, T, N)

/* Deprecated calls. Those on an active set need neither of their work arrays. */

#define RAILYARD_SHMEM_OLD_WORD_ATOMICS(F, T, N) \
  F(T, N, _fetch, (const T* source, int pe), (source, pe), load(source, pe)) \
  F(void, N, _set, (T* dest, T value, int pe), (dest, value, pe), update(dest, Atomic::set, value, pe)) \
  F(T, N, _swap, (T* dest, T value, int pe), (dest, value, pe), fetch_update(dest, Atomic::set, value, pe))
#define RAILYARD_SHMEM_OLD_COUNTER_ATOMICS(F, T, N) \
  F(void, N, _add, (T* dest, T value, int pe), (dest, value, pe), update(dest, Atomic::add, value, pe)) \
  F(T, N, _fadd, (T* dest, T value, int pe), (dest, value, pe), fetch_update(dest, Atomic::add, value, pe)) \
  F(void, N, _inc, (T* dest, int pe), (dest, pe), update(dest, Atomic::add, 1, pe)) \
  F(T, N, _finc, (T* dest, int pe), (dest, pe), fetch_update(dest, Atomic::add, 1, pe)) \
  F(T, N, _cswap, (T* dest, T cond, T value, int pe), (dest, cond, value, pe), swap_if(dest, cond, value, pe))
#define RAILYARD_SHMEM_OLD_WAIT(F, T, N) \
  F(void, N, _wait, (T* ivar, T cmp_value), (ivar, cmp_value), void(await(ivar, SHMEM_CMP_NE, cmp_value)))

#define RAILYARD_SHMEM_SET int PE_start, int logPE_stride, int PE_size
#define RAILYARD_SHMEM_ON_SET(F, call, kind, W) \
  F(void, , call, (void* dest, const void* source, size_t nelems, RAILYARD_SHMEM_SET, long* pSync), (), \
    on_set(PE_start, logPE_stride, PE_size, {Collective::kind, dest, source, nelems, W}))
#define RAILYARD_SHMEM_OLD_EXCHANGES(F, S, W) \
  RAILYARD_SHMEM_ON_SET(F, _collect##S, collect, W) \
  RAILYARD_SHMEM_ON_SET(F, _fcollect##S, fcollect, W) \
  RAILYARD_SHMEM_ON_SET(F, _alltoall##S, all_to_all, W) \
  F(void, , _alltoalls##S, \
    (void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, RAILYARD_SHMEM_SET, long* pSync), (), \
    on_set(PE_start, logPE_stride, PE_size, {Collective::all_to_all, dest, source, nelems, W, 0, false, {dst, sst}})) \
  F(void, , _broadcast##S, (void* dest, const void* source, size_t nelems, int PE_root, RAILYARD_SHMEM_SET, long* pSync), \
    (), on_set(PE_start, logPE_stride, PE_size, {Collective::broadcast, dest, source, nelems, W, PE_root, true}))
#define RAILYARD_SHMEM_TO_ALL(F, T, N, call, Op) \
  F(void, N, call##_to_all, (T* dest, const T* source, int nreduce, RAILYARD_SHMEM_SET, T* pWrk, long* pSync), (), \
    on_set(PE_start, logPE_stride, PE_size, {Collective::reduce, dest, source, size_t(nreduce), sizeof(T)}, combine<T, Op>))
#define RAILYARD_SHMEM_BITS_TO_ALL(F, T, N) RAILYARD_SHMEM_BITWISE(RAILYARD_SHMEM_TO_ALL, F, T, N)
#define RAILYARD_SHMEM_DATA_TO_ALL(F, T, N) RAILYARD_SHMEM_BY_SIZE(RAILYARD_SHMEM_TO_ALL, F, T, N)
#define RAILYARD_SHMEM_NUMBER_TO_ALL(F, T, N) RAILYARD_SHMEM_ARITHMETIC(RAILYARD_SHMEM_TO_ALL, F, T, N)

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
  RAILYARD_SHMEM_DENSE(F, void, , mem, 1) \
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

/* The calls that have no type. */
#define RAILYARD_SHMEM_PLAIN(F) \
  F(void, , _init, (void), (), start()) \
  F(int, , _init_thread, (int requested, int* provided), (), (start(), give(provided, SHMEM_THREAD_MULTIPLE), 0)) \
  F(void, , _query_thread, (int* provided), (), give(provided, SHMEM_THREAD_MULTIPLE)) \
  F(void, , _finalize, (void), (), finish()) \
  F(int, , _my_pe, (void), (), my_pe()) \
  F(int, , _n_pes, (void), (), n_pes()) \
  F(int, , _pe_accessible, (int pe), (), pe >= 0 && pe < n_pes()) \
  F(int, , _addr_accessible, (const void* addr, int pe), (), pe >= 0 && pe < n_pes() && is_symmetric(addr)) \
  F(void*, , _ptr, (const void* dest, int pe), (), pointer_on(SHMEM_TEAM_WORLD, dest, pe)) \
  F(void*, , _team_ptr, (shmem_team_t team, const void* dest, int pe), (), pointer_on(team, dest, pe)) \
  F(void, , _info_get_version, (int* major, int* minor), (), \
    (give(major, SHMEM_MAJOR_VERSION), give(minor, SHMEM_MINOR_VERSION))) \
  F(void, , _info_get_name, (char* name), (), void(std::strcpy(name, SHMEM_VENDOR_STRING))) \
  F(void, , _pcontrol, (int level, ...), (), void()) \
  F(void*, , _malloc, (size_t size), (), allocate(size, 1)) \
  F(void*, , _malloc_with_hints, (size_t size, long hints), (), allocate(size, 1)) \
  F(void*, , _align, (size_t alignment, size_t size), (), allocate(size, alignment)) \
  F(void*, , _calloc, (size_t count, size_t size), (), allocate_zeroed(count, size)) \
  F(void*, , _realloc, (void* ptr, size_t size), (), reallocate(ptr, size)) \
  F(void, , _free, (void* ptr), (), deallocate(ptr)) \
  F(int, , _team_my_pe, (shmem_team_t team), (), team_of(team).my_pe()) \
  F(int, , _team_n_pes, (shmem_team_t team), (), team_of(team).n_pes()) \
  F(int, , _team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team), (), \
    team_of(src_team).translate(src_pe, team_of(dest_team))) \
  F(int, , _team_get_config, (shmem_team_t team, long config_mask, shmem_team_config_t* config), (), \
    read_config(team, config_mask, config)) \
  F(int, , _team_split_strided, (shmem_team_t parent_team, int start, int stride, int size, \
    const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team), (), \
    split_strided(parent_team, start, stride, size, {config, config_mask, new_team})) \
  F(int, , _team_split_2d, (shmem_team_t parent_team, int xrange, const shmem_team_config_t* xaxis_config, \
    long xaxis_mask, shmem_team_t* xaxis_team, const shmem_team_config_t* yaxis_config, long yaxis_mask, \
    shmem_team_t* yaxis_team), (), \
    split_grid(parent_team, xrange, {xaxis_config, xaxis_mask, xaxis_team}, {yaxis_config, yaxis_mask, yaxis_team})) \
  F(void, , _team_destroy, (shmem_team_t team), (), destroy_team(team)) \
  F(int, , _ctx_create, (long options, shmem_ctx_t* ctx), (), create_context(SHMEM_TEAM_WORLD, ctx)) \
  F(int, , _team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* ctx), (), create_context(team, ctx)) \
  F(void, , _ctx_destroy, (shmem_ctx_t ctx), (), destroy_context(ctx)) \
  F(int, , _ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team), (), (*team = team_of(ctx)) == SHMEM_TEAM_INVALID) \
  F(void, , _fence, (void), (), fence()) \
  F(void, , _quiet, (void), (), quiet()) \
  F(void, , _ctx_fence, (shmem_ctx_t ctx), (), team_of(ctx) != SHMEM_TEAM_INVALID ? fence() : void()) \
  F(void, , _ctx_quiet, (shmem_ctx_t ctx), (), team_of(ctx) != SHMEM_TEAM_INVALID ? quiet() : void()) \
  F(void, , _barrier_all, (void), (), barrier()) \
  F(void, , _sync_all, (void), (), sync(world())) \
  F(int, , _team_sync, (shmem_team_t team), (), on_team(team, {Collective::sync})) \
  F(void, , _barrier, (RAILYARD_SHMEM_SET, long* pSync), (), on_set(PE_start, logPE_stride, PE_size, {Collective::barrier})) \
  F(void, , _sync, (RAILYARD_SHMEM_SET, long* pSync), (), on_set(PE_start, logPE_stride, PE_size, {Collective::sync})) \
  F(uint64_t, , _signal_fetch, (const uint64_t* sig_addr), (), load(sig_addr, my_pe())) \
  F(uint64_t, , _signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value), (), await(sig_addr, cmp, cmp_value)) \
  F(void, , _set_lock, (long* lock), (), railyard::lock(lock_word(lock))) \
  F(int, , _test_lock, (long* lock), (), !try_lock(lock_word(lock))) \
  F(void, , _clear_lock, (long* lock), (), unlock(lock_word(lock))) \
  F(void, , _clear_cache_inv, (void), (), void()) \
  F(void, , _set_cache_inv, (void), (), void()) \
  F(void, , _clear_cache_line_inv, (void* dest), (), void()) \
  F(void, , _set_cache_line_inv, (void* dest), (), void()) \
  F(void, , _udcflush, (void), (), void()) \
  F(void, , _udcflush_line, (void* dest), (), void())
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#define RAILYARD_SHMEM_ALL(F) RAILYARD_SHMEM_PLAIN(F) RAILYARD_SHMEM_POINT_TO_POINT(F) RAILYARD_SHMEM_COLLECTIVE(F)
#define RAILYARD_SHMEM_UNWRAP(...) __VA_ARGS__

#endif
