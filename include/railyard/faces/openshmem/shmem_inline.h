/* Small operations on the direct route, inlined into the program. Part of shmem.h.
 * Define RAILYARD_SHMEM_NO_INLINE to send every call to the library, where a profiling tool sees it. */

/* Not public API. `pes` is 0 outside a job. */
struct railyard_shmem_map {
  uintptr_t heap;
  size_t extent;
  uintptr_t image; /* The program's own variables, which the heap holds at `image_shift` from here. */
  size_t image_size;
  uintptr_t image_shift;
  const struct railyard_shmem_route {
    intptr_t stores; /* From this PE's heap to that PE's; odd where only the library gets there. */
    intptr_t atomics;
  }* routes;
  unsigned pes;
};
extern struct railyard_shmem_map railyard_shmem_map;

#ifndef RAILYARD_SHMEM_NO_INLINE
/* NOLINTBEGIN(bugprone-macro-parentheses, modernize-use-nullptr): this is C too */

/* Such a definition serves only for inlining: the function's address is still that of the library's. */
#define RAILYARD_SHMEM_INLINE extern __inline__ __attribute__((gnu_inline, always_inline))

/* Null unless this thread may touch that word of that PE itself. */
RAILYARD_SHMEM_INLINE void* railyard_shmem_word(const void* symmetric, size_t width, int pe, int for_atomic) {
  uintptr_t address = (uintptr_t)symmetric;
  intptr_t offset;
  if (address - railyard_shmem_map.image < railyard_shmem_map.image_size) address += railyard_shmem_map.image_shift;
  if ((unsigned)pe >= railyard_shmem_map.pes || address % width != 0 ||
      address - railyard_shmem_map.heap >= __atomic_load_n(&railyard_shmem_map.extent, __ATOMIC_RELAXED)) {
    return NULL;
  }
  offset = for_atomic ? railyard_shmem_map.routes[pe].atomics : railyard_shmem_map.routes[pe].stores;
  return (offset & 1) == 0 ? (void*)(address + (uintptr_t)offset) : NULL;
}

#define RAILYARD_SHMEM_INLINE_SCALAR(F, T, N)                                \
  RAILYARD_SHMEM_INLINE void shmem##N##_p(T* dest, T value, int pe) {        \
    T* const word = (T*)railyard_shmem_word(dest, sizeof(T), pe, 0);         \
    if (__builtin_expect(word != NULL, 1)) {                                 \
      __atomic_store(word, &value, __ATOMIC_RELEASE);                        \
    } else {                                                                 \
      pshmem##N##_p(dest, value, pe);                                        \
    }                                                                        \
  }                                                                          \
  RAILYARD_SHMEM_INLINE T shmem##N##_g(const T* source, int pe) {            \
    T* const word = (T*)railyard_shmem_word(source, sizeof(T), pe, 0);       \
    T value;                                                                 \
    if (__builtin_expect(word == NULL, 0)) return pshmem##N##_g(source, pe); \
    __atomic_load(word, &value, __ATOMIC_ACQUIRE);                           \
    return value;                                                            \
  }

#define RAILYARD_SHMEM_INLINE_COUNTER(F, T, N)                                                                        \
  RAILYARD_SHMEM_INLINE T shmem##N##_atomic_fetch_add(T* dest, T value, int pe) {                                     \
    T* const word = (T*)railyard_shmem_word(dest, sizeof(T), pe, 1);                                                  \
    return word != NULL ? __atomic_fetch_add(word, value, __ATOMIC_ACQ_REL)                                           \
                        : pshmem##N##_atomic_fetch_add(dest, value, pe);                                              \
  }                                                                                                                   \
  RAILYARD_SHMEM_INLINE void shmem##N##_atomic_add(T* dest, T value, int pe) {                                        \
    T* const word = (T*)railyard_shmem_word(dest, sizeof(T), pe, 1);                                                  \
    word != NULL ? (void)__atomic_fetch_add(word, value, __ATOMIC_ACQ_REL) : pshmem##N##_atomic_add(dest, value, pe); \
  }                                                                                                                   \
  RAILYARD_SHMEM_INLINE T shmem##N##_atomic_fetch_inc(T* dest, int pe) {                                              \
    return shmem##N##_atomic_fetch_add(dest, 1, pe);                                                                  \
  }                                                                                                                   \
  RAILYARD_SHMEM_INLINE void shmem##N##_atomic_inc(T* dest, int pe) { shmem##N##_atomic_add(dest, 1, pe); }

RAILYARD_TYPES_SCALAR(RAILYARD_SHMEM_INLINE_SCALAR, )
RAILYARD_TYPES_COUNTER(RAILYARD_SHMEM_INLINE_COUNTER, )

/* NOLINTEND(bugprone-macro-parentheses, modernize-use-nullptr) */
#endif
