/* One PE of a job that makes each call of the C API, on the host and on a stream. */

#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */

#include <railyard/railyard.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "pe.c:%d: %s; the last error: %s\n", line, text, railyard_last_error());
  exit(1);
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == RAILYARD_OK)
#define REFUSED(call, text) CHECK((call) == RAILYARD_ERROR_USAGE && strstr(railyard_last_error(), text) != NULL)
#define WORLD RAILYARD_TEAM_WORLD

enum { kBytes = 1 << 16, kMostPes = 8, kCount = 300 };
static int me, pes, next, previous;

static void* allocate(void) {
  void* memory = NULL;
  OK(railyard_allocate(kBytes, 64, &memory));
  memset(memory, 0, kBytes);
  OK(railyard_barrier(WORLD, RAILYARD_HOST));
  return memory;
}

static void settle(railyard_stream stream) {
  OK(railyard_barrier(WORLD, stream));
  OK(railyard_synchronize(stream));
}

static void transfers(railyard_stream stream) {
  uint64_t* const words = allocate();
  const uint64_t mine = 100 + me;
  uint64_t got = 0;
  OK(railyard_put_signal(&words[0], &mine, sizeof mine, &words[1], 5, RAILYARD_OP_SET, next, stream));
  OK(railyard_wait_until(&words[1], RAILYARD_CMP_EQ, 5, stream));
  OK(railyard_synchronize(stream));
  CHECK(words[0] == 100U + previous);

  OK(railyard_put_signal(NULL, NULL, 0, &words[2], 2, RAILYARD_OP_SUM, 0, stream));
  OK(railyard_put(&words[3], &mine, sizeof mine, next, stream));
  OK(railyard_quiet(stream));
  OK(railyard_get(&got, &words[3], sizeof got, next, stream));
  settle(stream);
  CHECK(got == mine);
  int holds = -1;
  OK(railyard_test(&words[2], RAILYARD_CMP_GE, 2 * pes, &holds));
  CHECK(holds == (me == 0));

  OK(railyard_put_nbi(&words[4], &mine, sizeof mine, next));
  OK(railyard_fence());
  OK(railyard_get_nbi(&got, &words[0], sizeof got, me));
  OK(railyard_barrier(WORLD, RAILYARD_HOST));
  CHECK(words[4] == 100U + previous && got == words[4]);
  OK(railyard_deallocate(words));
}

static void atomics(void) {
  int32_t* const integers = allocate();
  double* const reals = allocate();
  const int32_t bit = 1 << me, minus = -7, zero = 0;
  const double half = 0.5;
  int32_t old[2] = {1, 1};
  OK(railyard_atomic(&integers[0], RAILYARD_INT32, RAILYARD_OP_OR, &bit, NULL, 0));
  OK(railyard_atomic(reals, RAILYARD_FLOAT64, RAILYARD_OP_SUM, &half, NULL, 0));
  OK(railyard_compare_swap(&integers[1], RAILYARD_INT32, &zero, &minus, old, next));
  CHECK(old[0] == 0);
  OK(railyard_atomic(&integers[1], RAILYARD_INT32, RAILYARD_OP_SET, &bit, old, next));
  CHECK(old[0] == -7 && old[1] == 1);
  settle(RAILYARD_HOST);
  CHECK(integers[1] == 1 << previous);
  CHECK(me != 0 || (integers[0] == (1 << pes) - 1 && *reals == 0.5 * pes));
  REFUSED(railyard_atomic(integers, RAILYARD_INT16, RAILYARD_OP_SUM, &bit, NULL, 0), "4 or 8 bytes");
  REFUSED(railyard_atomic(integers, RAILYARD_INT32, RAILYARD_OP_MIN, &bit, NULL, 0), "no operation of an atomic");
}

/* Each PE gives `value`, which may use `pe` and `i`; `fold` says what becomes of `a` and `b`. */
#define REDUCES(T, type, op, value, fold)                                                    \
  do {                                                                                       \
    for (int i = 0, pe = me; i < kCount; ++i) ((T*)from)[i] = (T)(value);                    \
    OK(railyard_reduce(WORLD, to, from, kCount, RAILYARD_##type, RAILYARD_OP_##op, stream)); \
    OK(railyard_synchronize(stream));                                                        \
    for (int i = 0; i < kCount; ++i) {                                                       \
      T a = 0;                                                                               \
      for (int pe = 0; pe < pes; ++pe) {                                                     \
        const T b = (T)(value);                                                              \
        a = pe == 0 ? b : (T)(fold);                                                         \
      }                                                                                      \
      CHECK(((T*)to)[i] == a);                                                               \
    }                                                                                        \
  } while (0)

static void reductions(railyard_stream stream) {
  void* const to = allocate();
  void* const from = allocate();
  REDUCES(int8_t, INT8, MIN, i % 5 - pe, b < a ? b : a);
  REDUCES(int16_t, INT16, PRODUCT, i % 9 - 4 - pe, (a * b));
  REDUCES(int32_t, INT32, MAX, i - 200 * pe, b > a ? b : a);
  REDUCES(int64_t, INT64, SUM, (int64_t)i * -(1LL << 40) + pe, a + b);
  REDUCES(uint8_t, UINT8, MAX, i + 100 * pe, b > a ? b : a);
  REDUCES(uint16_t, UINT16, XOR, i * 257 + pe, a ^ b);
  REDUCES(uint32_t, UINT32, AND, ~(i << pe), (a & b));
  REDUCES(uint64_t, UINT64, OR, (uint64_t)i << 20 * pe, a | b);
  REDUCES(float, FLOAT32, SUM, i * 0.25 - pe, a + b);
  REDUCES(double, FLOAT64, PRODUCT, i * 0.5 - pe, (a * b));
  /* The product of a 2 on each PE, as bits: each adds one to the exponent. */
  REDUCES(uint16_t, FLOAT16, PRODUCT, 0x4000 + 0 * pe, a + b - 0x3c00);
  REDUCES(uint16_t, BFLOAT16, PRODUCT, 0x4000 + 0 * pe, a + b - 0x3f80);

  for (int pe = 0; pe < pes; ++pe) ((int32_t*)from)[pe] = pe + 1;
  OK(railyard_reduce_scatter(WORLD, to, from, 1, RAILYARD_INT32, RAILYARD_OP_SUM, stream));
  OK(railyard_synchronize(stream));
  CHECK(*(int32_t*)to == pes * (me + 1));
  REFUSED(railyard_reduce(WORLD, to, from, 1, RAILYARD_FLOAT32, RAILYARD_OP_XOR, stream), "needs integers");
  REFUSED(railyard_reduce(WORLD, to, from, 1, 99, RAILYARD_OP_SUM, stream), "railyard_reduce: 99 is no type");
  REFUSED(railyard_reduce(WORLD, to, from, 1, RAILYARD_INT8, RAILYARD_OP_SET, stream), "is no reduction");
}

static void exchanges(railyard_stream stream) {
  char* const to = allocate();
  char* const from = allocate();
  size_t places[kMostPes], reversed[kMostPes], sizes[kMostPes];
  for (int pe = 0; pe < pes; ++pe) {
    from[pe] = (char)(10 * me + pe);
    places[pe] = 2 * pe;
    reversed[pe] = pes - 1 - pe;
    sizes[pe] = 1;
  }
  OK(railyard_broadcast(WORLD, to, from, 1, pes - 1, stream));
  OK(railyard_fcollect(WORLD, to + 100, from, 1, stream));
  OK(railyard_collect(WORLD, to + 200, from, me + 1, stream));
  OK(railyard_all_to_all(WORLD, to + 300, from, 1, stream));
  OK(railyard_all_to_all_shares(WORLD, to + 400, places, from, reversed, sizes, stream));
  OK(railyard_sync(WORLD, stream));
  OK(railyard_synchronize(stream));
  CHECK(to[0] == 10 * (pes - 1));
  for (int pe = 0; pe < pes; ++pe) {
    CHECK(to[100 + pe] == 10 * pe && to[200 + pe * (pe + 1) / 2 + pe] == 11 * pe && to[300 + pe] == 10 * pe + me);
    CHECK(to[400 + 2 * pe] == 10 * pe + pes - 1 - me);
  }
}

static void teams(void) {
  railyard_team_id evens = RAILYARD_TEAM_NONE;
  OK(railyard_team_split(WORLD, 0, 2, (pes + 1) / 2, &evens));
  CHECK(railyard_team_my_pe(evens) == (me % 2 == 0 ? me / 2 : -1));
  CHECK(railyard_team_translate(RAILYARD_TEAM_SHARED, railyard_team_my_pe(RAILYARD_TEAM_SHARED), WORLD) == me);
  if (evens == RAILYARD_TEAM_NONE) {
    REFUSED(railyard_barrier(evens, RAILYARD_HOST), "not in the team");
    return;
  }
  CHECK(railyard_team_n_pes(evens) == (pes + 1) / 2);
  OK(railyard_barrier(evens, RAILYARD_HOST));
  OK(railyard_team_destroy(evens));
  REFUSED(railyard_barrier(evens, RAILYARD_HOST), "destroyed");
}

static void memory(void) {
  char* const symmetric = allocate();
  void *own_base = NULL, *base = NULL, *mapped = NULL;
  OK(railyard_heap_base(me, &own_base));
  OK(railyard_heap_base(next, &base));
  OK(railyard_ptr(symmetric, next, &mapped));
  const int is_near = railyard_team_translate(WORLD, next, RAILYARD_TEAM_SHARED) >= 0;
  CHECK(is_near ? (char*)mapped - (char*)base == symmetric - (char*)own_base : mapped == NULL && base == NULL);

  char* const source = aligned_alloc(kBytes, kBytes);
  char* const target = aligned_alloc(kBytes, kBytes);
  memset(source, me + 1, kBytes);
  railyard_registration *registration = NULL, *again = NULL;
  OK(railyard_register(source, kBytes, &registration));
  REFUSED(railyard_register(source, kBytes, &again), "overlap");
  OK(railyard_register_symmetric(target, kBytes));
  OK(railyard_put(target, source, kBytes, next, RAILYARD_HOST));
  OK(railyard_deregister_symmetric(target));
  CHECK(target[0] == previous + 1 && target[kBytes - 1] == previous + 1);
  REFUSED(railyard_put(target, source, 1, next, RAILYARD_HOST), "pass memory from railyard_allocate");
  railyard_deregister(registration);
  railyard_deregister(again);
  free(source);
  free(target);

  REFUSED(railyard_allocate((size_t)1 << 60, 8, &mapped), "RAILYARD_HEAP_SIZE");
  CHECK(mapped == NULL);
  REFUSED(railyard_allocate(8, 8, NULL), "`symmetric` is null");
  REFUSED(railyard_put(symmetric, symmetric, 1, pes, RAILYARD_HOST), "out of range");
  REFUSED(railyard_wait_until((uint64_t*)symmetric, 6, 0, RAILYARD_HOST), "6 is no comparison");
}

static void in_a_child(void) {
  const pid_t child = fork();
  if (child == 0) {
    CHECK(railyard_my_pe() == me && railyard_n_pes() == pes);
    REFUSED(railyard_fence(), "fork()");
    OK(railyard_finalize());
    _exit(0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* By now the main thread's objects are destroyed, and the text of an error must not be among them. */
static void report_at_exit(void) {
  if (me == 0 && strstr(railyard_last_error(), "railyard_n_pes: no job runs") != NULL) puts("passed");
}

int main(int count, char** arguments) {
  CHECK(strcmp(railyard_last_error(), "") == 0 && railyard_my_pe() == -1);
  REFUSED(railyard_fence(), "railyard_fence: no job runs; call railyard_init first");
  if (count > 1 && strcmp(arguments[1], "by-id") == 0) {
    railyard_unique_id id;
    OK(railyard_get_unique_id(&id));
    OK(railyard_init_with_id(&id, 0, 1));
  } else {
    OK(railyard_init());
  }
  me = railyard_my_pe();
  pes = railyard_n_pes();
  next = (me + 1) % pes;
  previous = (me + pes - 1) % pes;

  railyard_stream streams[] = {RAILYARD_HOST, NULL};
  OK(railyard_stream_create(&streams[1]));
  for (int i = 0; i < 2; ++i) {
    transfers(streams[i]);
    reductions(streams[i]);
    exchanges(streams[i]);
  }
  OK(railyard_stream_destroy(streams[1]));
  for (int i = 0; i < 2; ++i) REFUSED(railyard_stream_destroy(streams[i]), "no live stream");
  atomics();
  teams();
  memory();
  in_a_child();
  OK(railyard_module_init(NULL)); /* the CPU target's kernels need no telling */
  OK(railyard_finalize());
  CHECK(railyard_n_pes() == -1);
  return atexit(report_at_exit);
}
