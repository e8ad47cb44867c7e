/* The type-generic forms: overloads in C++, and macros from C11 on. Part of shmem.h. */

#ifdef __cplusplus

#define RAILYARD_SHMEM_OVERLOAD(R, N, call, parameters, arguments, ...) \
  inline R shmem##call parameters { return shmem##N##call arguments; }
#define RAILYARD_SHMEM_OVERLOAD_CTX(R, N, call, parameters, arguments, ...)                \
  RAILYARD_SHMEM_OVERLOAD(R, N, call, parameters, arguments, )                             \
  RAILYARD_SHMEM_OVERLOAD(R, _ctx##N, call, (shmem_ctx_t ctx, RAILYARD_UNWRAP parameters), \
                          (ctx, RAILYARD_UNWRAP arguments), )

/* Programs may include shmem.h within extern "C". */
extern "C++" {
RAILYARD_SHMEM_GENERIC_POINT_TO_POINT(RAILYARD_SHMEM_OVERLOAD, _DISTINCT)
RAILYARD_SHMEM_GENERIC_COLLECTIVE(RAILYARD_SHMEM_OVERLOAD, _DISTINCT)
inline int shmem_sync(shmem_team_t team) { return shmem_team_sync(team); }
}

#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L

/* A call on an unsupported type selects this function, which is defined nowhere, so the program fails to build. */
void shmem_has_no_such_call_for_this_type(void);

/* clang-format off */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): T is a type */
#define RAILYARD_SHMEM_CASE(call, T, N) T*: shmem##N##call, const T*: shmem##N##call, volatile T*: shmem##N##call,
#define RAILYARD_SHMEM_CTX_CASE(call, T, N) RAILYARD_SHMEM_CASE(call, T, _ctx##N)
#define RAILYARD_SHMEM_OTHER default: shmem_has_no_such_call_for_this_type
#define RAILYARD_SHMEM_SECOND(first, second, ...) (second)

#define RAILYARD_SHMEM_BY_FIRST(TYPES, call, first, ...) \
  _Generic((first), TYPES##_DISTINCT(RAILYARD_SHMEM_CASE, call) RAILYARD_SHMEM_OTHER)(first, __VA_ARGS__)
#define RAILYARD_SHMEM_BY_SECOND(TYPES, call, ...) \
  _Generic(RAILYARD_SHMEM_SECOND(__VA_ARGS__, 0), TYPES##_DISTINCT(RAILYARD_SHMEM_CASE, call) RAILYARD_SHMEM_OTHER)(__VA_ARGS__)
#define RAILYARD_SHMEM_BY_EITHER(TYPES, call, first, ...) \
  _Generic((first), \
           shmem_ctx_t: _Generic(RAILYARD_SHMEM_SECOND(first, __VA_ARGS__, 0), \
                                 TYPES##_DISTINCT(RAILYARD_SHMEM_CTX_CASE, call) RAILYARD_SHMEM_OTHER), \
           TYPES##_DISTINCT(RAILYARD_SHMEM_CASE, call) RAILYARD_SHMEM_OTHER)(first, __VA_ARGS__)

#define RAILYARD_SHMEM_FIFTH(a, b, c, d, fifth, ...) fifth
#define shmem_sync(...) RAILYARD_SHMEM_FIFTH(__VA_ARGS__, (shmem_sync), , , shmem_team_sync, )(__VA_ARGS__)

#define shmem_p(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_DATA, _p, __VA_ARGS__)
#define shmem_g(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_DATA, _g, __VA_ARGS__)
#define shmem_put(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_DATA, _put, __VA_ARGS__)
#define shmem_put_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_DATA, _put_nbi, __VA_ARGS__)
#define shmem_get(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_DATA, _get, __VA_ARGS__)
#define shmem_get_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_DATA, _get_nbi, __VA_ARGS__)
#define shmem_iput(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_DATA, _iput, __VA_ARGS__)
#define shmem_iget(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_DATA, _iget, __VA_ARGS__)
#define shmem_put_signal(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_DATA, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_DATA, _put_signal_nbi, __VA_ARGS__)

#define shmem_atomic_set(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_WORD, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_WORD, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_WORD, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_fetch(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_WORD, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_WORD, _atomic_fetch_nbi, __VA_ARGS__)

#define shmem_atomic_add(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_COUNTER, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_COUNTER, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_COUNTER, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_COUNTER, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_COUNTER, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_COUNTER, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_COUNTER, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_COUNTER, _atomic_compare_swap_nbi, __VA_ARGS__)

#define shmem_atomic_and(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_MASK, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_MASK, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_MASK, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_MASK, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_MASK, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_MASK, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_MASK, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_MASK, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) RAILYARD_SHMEM_BY_EITHER(RAILYARD_TYPES_MASK, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _wait, __VA_ARGS__)
#define shmem_wait_until(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _test, __VA_ARGS__)
#define shmem_test_all(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _test_all, __VA_ARGS__)
#define shmem_test_all_vector(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _test_all_vector, __VA_ARGS__)
#define shmem_test_any(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _test_any, __VA_ARGS__)
#define shmem_test_any_vector(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _test_any_vector, __VA_ARGS__)
#define shmem_test_some(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _test_some, __VA_ARGS__)
#define shmem_test_some_vector(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_FLAG, _test_some_vector, __VA_ARGS__)

#define shmem_fetch(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_WORD, _fetch, __VA_ARGS__)
#define shmem_set(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_WORD, _set, __VA_ARGS__)
#define shmem_swap(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_WORD, _swap, __VA_ARGS__)

#define shmem_add(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_COUNTER, _add, __VA_ARGS__)
#define shmem_fadd(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_COUNTER, _fadd, __VA_ARGS__)
#define shmem_inc(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_COUNTER, _inc, __VA_ARGS__)
#define shmem_finc(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_COUNTER, _finc, __VA_ARGS__)
#define shmem_cswap(...) RAILYARD_SHMEM_BY_FIRST(RAILYARD_TYPES_COUNTER, _cswap, __VA_ARGS__)

#define shmem_broadcast(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_DATA, _broadcast, __VA_ARGS__)
#define shmem_collect(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_DATA, _collect, __VA_ARGS__)
#define shmem_fcollect(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_DATA, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_DATA, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_DATA, _alltoalls, __VA_ARGS__)
#define shmem_min_reduce(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_DATA, _min_reduce, __VA_ARGS__)
#define shmem_max_reduce(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_DATA, _max_reduce, __VA_ARGS__)

#define shmem_sum_reduce(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_NUMBER, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_NUMBER, _prod_reduce, __VA_ARGS__)

#define shmem_and_reduce(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_BITS, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_BITS, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) RAILYARD_SHMEM_BY_SECOND(RAILYARD_TYPES_BITS, _xor_reduce, __VA_ARGS__)
/* clang-format on */

#else

/* Before C11, these three names stood for the calls on long. */
#define shmem_wait shmem_long_wait
#define shmem_wait_until shmem_long_wait_until
#define shmem_swap shmem_long_swap

#endif
