/* The families of typed calls that SHMEM libraries have in common. This is C.
 *
 * An API lists its calls in rows. A family is a macro that expands to the rows of one type, T, whose name is N:
 *
 *   F(result, N, _call, (parameters), (arguments), action)
 *
 * F is the API's emitter. It adds the API's prefix, and makes a declaration or a definition of the row. A row that
 * names F##_CTX also has a form that takes a context first. The action is a C++ expression in which `core` is a
 * HostCalls or a KernelCalls, bound to that context. The arguments repeat the parameters' names, for emitters that
 * forward one call to another; a row that never meets such an emitter leaves them empty. For example,
 *
 *   RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_RMA, RAILYARD_ROC_WG)
 *
 * defines rocshmem_int_put_wg, rocshmem_ctx_float_get_nbi_wg and so on. inline_rows.hpp helps to write emitters.
 *
 * Any thread may make a call of this file, and no other PE takes part. Where an emitter names a thread group, all
 * threads of the group make the call, with the same arguments. */
#ifndef RAILYARD_DETAIL_API_ROWS_H
#define RAILYARD_DETAIL_API_ROWS_H

#include <railyard/detail/api/types.h>

#define RAILYARD_UNWRAP(...) __VA_ARGS__

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* Puts and gets. A put returns when its source may be reused, and a get when its data has arrived. The _nbi forms may
 * use their buffers until the next quiet. Only a fence orders puts, and only a quiet completes them.
 * In a _SIZED family, S is the size in the name, as in putmem or put64, and W is the bytes of an element. */
#define RAILYARD_ROW_TRANSFER(F, T, N, call, action, W, blocking) \
  F##_CTX(void, N, call, (T* dest, const T* source, size_t nelems, int pe), (dest, source, nelems, pe), \
          core.action(dest, source, nelems, W, pe, blocking))
#define RAILYARD_ROWS_RMA_SIZED(F, T, N, S, W) \
  RAILYARD_ROW_TRANSFER(F, T, N, _put##S, put, W, true) RAILYARD_ROW_TRANSFER(F, T, N, _put##S##_nbi, put, W, false) \
  RAILYARD_ROW_TRANSFER(F, T, N, _get##S, get, W, true) RAILYARD_ROW_TRANSFER(F, T, N, _get##S##_nbi, get, W, false)
#define RAILYARD_ROWS_RMA(F, T, N) RAILYARD_ROWS_RMA_SIZED(F, T, N, , sizeof(T))

/* A blocking put or get of one element, passed by value. */
#define RAILYARD_ROWS_ELEMENT(F, T, N) \
  F##_CTX(void, N, _p, (T* dest, T value, int pe), (dest, value, pe), core.p(dest, value, pe)) \
  F##_CTX(T, N, _g, (const T* source, int pe), (source, pe), core.g(source, pe))

/* A put, then an update of the signal word. Whoever sees the signal through a wait or a test sees the data. */
#define RAILYARD_ROW_PUT_SIGNAL(F, T, N, call, W, blocking) \
  F##_CTX(void, N, call, \
          (T* dest, const T* source, size_t nelems, uint64_t* sig_addr, uint64_t signal, int sig_op, int pe), \
          (dest, source, nelems, sig_addr, signal, sig_op, pe), \
          core.put_signal(dest, source, nelems, W, sig_addr, signal, sig_op, pe, blocking))
#define RAILYARD_ROWS_PUT_SIGNAL_SIZED(F, T, N, S, W) \
  RAILYARD_ROW_PUT_SIGNAL(F, T, N, _put##S##_signal, W, true) \
  RAILYARD_ROW_PUT_SIGNAL(F, T, N, _put##S##_signal_nbi, W, false)
#define RAILYARD_ROWS_PUT_SIGNAL(F, T, N) RAILYARD_ROWS_PUT_SIGNAL_SIZED(F, T, N, , sizeof(T))

/* Atomics. A fetching one has happened when it returns the old value; the others are ordered and completed like puts.
 * Those of one size on one address are atomic with each other, but not with puts. */
#define RAILYARD_ROWS_UPDATE(F, T, N, call, fetching_call, op) \
  F##_CTX(void, N, call, (T* dest, T value, int pe), (dest, value, pe), \
          core.update(dest, ::railyard::Atomic::op, value, pe)) \
  F##_CTX(T, N, fetching_call, (T* dest, T value, int pe), (dest, value, pe), \
          core.fetch_update(dest, ::railyard::Atomic::op, value, pe))
#define RAILYARD_ROWS_ATOMIC_SET(F, T, N) RAILYARD_ROWS_UPDATE(F, T, N, _atomic_set, _atomic_swap, set)
#define RAILYARD_ROWS_ATOMIC_ADD(F, T, N) RAILYARD_ROWS_UPDATE(F, T, N, _atomic_add, _atomic_fetch_add, add)
#define RAILYARD_ROWS_ATOMIC_BITWISE(F, T, N) \
  RAILYARD_ROWS_UPDATE(F, T, N, _atomic_and, _atomic_fetch_and, bit_and) \
  RAILYARD_ROWS_UPDATE(F, T, N, _atomic_or, _atomic_fetch_or, bit_or) \
  RAILYARD_ROWS_UPDATE(F, T, N, _atomic_xor, _atomic_fetch_xor, bit_xor)
#define RAILYARD_ROWS_ATOMIC_INTEGER(F, T, N) \
  F##_CTX(void, N, _atomic_inc, (T* dest, int pe), (dest, pe), core.update(dest, ::railyard::Atomic::add, 1, pe)) \
  F##_CTX(T, N, _atomic_fetch_inc, (T* dest, int pe), (dest, pe), core.fetch_update(dest, ::railyard::Atomic::add, 1, pe)) \
  F##_CTX(T, N, _atomic_compare_swap, (T* dest, T cond, T value, int pe), (dest, cond, value, pe), \
          core.compare_swap(dest, cond, value, pe))

/* Waits and tests on the caller's own symmetric words. After one that succeeds, the caller sees the data that was
 * ordered before the word's update. `status` leaves words out, and a _vector form has a value to compare for each word. */
#define RAILYARD_ROWS_WATCH_BY(F, R, T, N, call, action, V, Value, one, many) \
  F(R, N, call##_all##V, (T* ivars, size_t nelems, const int* status, int cmp, Value cmp_value), \
    (ivars, nelems, status, cmp, cmp_value), \
    core.action(::railyard::detail::Quantifier::all, ivars, nelems, nullptr, status, cmp, one, many)) \
  F(size_t, N, call##_any##V, (T* ivars, size_t nelems, const int* status, int cmp, Value cmp_value), \
    (ivars, nelems, status, cmp, cmp_value), \
    core.action(::railyard::detail::Quantifier::any, ivars, nelems, nullptr, status, cmp, one, many)) \
  F(size_t, N, call##_some##V, (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, Value cmp_value), \
    (ivars, nelems, indices, status, cmp, cmp_value), \
    core.action(::railyard::detail::Quantifier::some, ivars, nelems, indices, status, cmp, one, many))
#define RAILYARD_ROWS_WATCH(F, R, T, N, call, action) \
  RAILYARD_ROWS_WATCH_BY(F, R, T, N, call, action, , T, cmp_value, nullptr) \
  RAILYARD_ROWS_WATCH_BY(F, R, T, N, call, action, _vector, T*, 0, cmp_value)
#define RAILYARD_ROWS_WAIT(F, T, N) \
  F(void, N, _wait_until, (T* ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value), core.wait(ivar, cmp, cmp_value)) \
  F(int, N, _test, (T* ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value), core.test(ivar, cmp, cmp_value)) \
  RAILYARD_ROWS_WATCH(F, void, T, N, _wait_until, wait_many)

/* The operations of reductions, whose rows differ between APIs. Each list calls M(F, T, N, _name, function object,
 * Arithmetic::Op). */
#define RAILYARD_OPS_BITWISE(M, F, T, N) \
  M(F, T, N, _and, BitAnd, bit_and) M(F, T, N, _or, BitOr, bit_or) M(F, T, N, _xor, BitXor, bit_xor)
#define RAILYARD_OPS_MIN_MAX(M, F, T, N) M(F, T, N, _min, Min, min) M(F, T, N, _max, Max, max)
#define RAILYARD_OPS_SUM_PRODUCT(M, F, T, N) M(F, T, N, _sum, Sum, sum) M(F, T, N, _prod, Product, product)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
