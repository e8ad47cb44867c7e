/* Each call and code of the C API. */

#include <railyard/railyard.h>
#include <string.h>

#include "check.h"

#define OK(call) CHECK((call) == RAILYARD_OK)

/* Bindings for other languages hold these as numbers. */
_Static_assert(RAILYARD_OK == 0 && RAILYARD_ERROR_USAGE == 1 && RAILYARD_ERROR_SYSTEM == 2 &&
                   RAILYARD_ERROR_REMOTE == 3 && RAILYARD_ERROR_TIMEOUT == 4,
               "statuses");
_Static_assert(RAILYARD_INT8 == 0 && RAILYARD_INT16 == 1 && RAILYARD_INT32 == 2 && RAILYARD_INT64 == 3 &&
                   RAILYARD_UINT8 == 4 && RAILYARD_UINT16 == 5 && RAILYARD_UINT32 == 6 && RAILYARD_UINT64 == 7 &&
                   RAILYARD_FLOAT16 == 8 && RAILYARD_BFLOAT16 == 9 && RAILYARD_FLOAT32 == 10 && RAILYARD_FLOAT64 == 11,
               "types");
_Static_assert(RAILYARD_OP_SUM == 0 && RAILYARD_OP_PRODUCT == 1 && RAILYARD_OP_MIN == 2 && RAILYARD_OP_MAX == 3 &&
                   RAILYARD_OP_AND == 4 && RAILYARD_OP_OR == 5 && RAILYARD_OP_XOR == 6 && RAILYARD_OP_SET == 7,
               "operations");
_Static_assert(RAILYARD_CMP_EQ == 0 && RAILYARD_CMP_NE == 1 && RAILYARD_CMP_GT == 2 && RAILYARD_CMP_GE == 3 &&
                   RAILYARD_CMP_LT == 4 && RAILYARD_CMP_LE == 5,
               "comparisons");
_Static_assert(RAILYARD_TEAM_NONE == 0 && RAILYARD_TEAM_WORLD == 1 && RAILYARD_TEAM_SHARED == 2, "teams");
_Static_assert(sizeof(railyard_unique_id) == 128, "the id");

enum { kPes = 4, kPageBytes = 64 << 10 };
static const size_t kWord = sizeof(uint64_t);
static int me, next, previous;

static uint64_t* zeroed_words(size_t count) {
  void* words = NULL;
  OK(railyard_allocate(count * kWord, kWord, &words));
  memset(words, 0, count * kWord);
  OK(railyard_barrier(RAILYARD_TEAM_WORLD, RAILYARD_HOST));
  return words;
}

static void use_transfers(railyard_stream stream) {
  uint64_t* const words = zeroed_words(7);
  words[0] = me;
  OK(railyard_sync(RAILYARD_TEAM_WORLD, stream));
  OK(railyard_put(words + 1, words, kWord, next, stream));
  OK(railyard_get(words + 2, words, kWord, previous, stream));
  OK(railyard_quiet(stream));
  OK(railyard_synchronize(stream));
  OK(railyard_put_nbi(words + 3, words, kWord, next));
  OK(railyard_get_nbi(words + 4, words, kWord, previous));
  OK(railyard_fence());
  OK(railyard_quiet(RAILYARD_HOST));
  OK(railyard_put_signal(words + 5, words, kWord, words + 6, 7, RAILYARD_OP_SET, next, stream));
  OK(railyard_wait_until(words + 6, RAILYARD_CMP_GE, 7, stream));
  OK(railyard_synchronize(stream));
  for (int i = 1; i <= 5; ++i) CHECK(words[i] == (uint64_t)previous);
  int holds = 0;
  OK(railyard_test(words + 6, RAILYARD_CMP_EQ, 7, &holds));
  CHECK(holds);
  OK(railyard_deallocate(words));
}

static void use_atomics(void) {
  uint64_t* const word = zeroed_words(1);
  const uint64_t five = 5;
  const uint64_t six = 6;
  uint64_t old = 1;
  OK(railyard_atomic(word, RAILYARD_UINT64, RAILYARD_OP_SUM, &five, &old, next));
  CHECK(old == 0);
  OK(railyard_compare_swap(word, RAILYARD_UINT64, &five, &six, &old, next));
  CHECK(old == 5);
}

static void use_collectives(railyard_stream stream) {
  const railyard_team_id world = RAILYARD_TEAM_WORLD;
  uint64_t* const from = zeroed_words(kPes);
  uint64_t* const to = zeroed_words(7 * (size_t)kPes);
  size_t* const offsets = (size_t*)zeroed_words(kPes);
  size_t* const sizes = (size_t*)zeroed_words(kPes);
  for (int pe = 0; pe < kPes; ++pe) {
    from[pe] = me;
    offsets[pe] = pe * kWord;
    sizes[pe] = kWord;
  }
  OK(railyard_broadcast(world, to, from, kWord, 2, stream));
  OK(railyard_collect(world, to + 4, from, kWord, stream));
  OK(railyard_fcollect(world, to + 8, from, kWord, stream));
  OK(railyard_all_to_all(world, to + 12, from, kWord, stream));
  OK(railyard_all_to_all_shares(world, to + 16, offsets, from, offsets, sizes, stream));
  OK(railyard_reduce(world, to + 20, from, kPes, RAILYARD_UINT64, RAILYARD_OP_SUM, stream));
  OK(railyard_reduce_scatter(world, to + 24, from, 1, RAILYARD_UINT64, RAILYARD_OP_MAX, stream));
  OK(railyard_synchronize(stream));
  CHECK(to[0] == 2 && to[7] == 3 && to[11] == 3 && to[15] == 3 && to[19] == 3 && to[23] == 6 && to[24] == 3);
}

static void use_a_team(void) {
  railyard_team_id odd = RAILYARD_TEAM_NONE;
  OK(railyard_team_split(RAILYARD_TEAM_WORLD, 1, 2, 2, &odd));
  CHECK((odd != RAILYARD_TEAM_NONE) == (me % 2 == 1));
  if (odd == RAILYARD_TEAM_NONE) return;
  CHECK(railyard_team_my_pe(odd) == me / 2 && railyard_team_n_pes(odd) == 2);
  CHECK(railyard_team_translate(odd, 1, RAILYARD_TEAM_WORLD) == 3);
  OK(railyard_team_destroy(odd));
}

static void use_own_memory(void) {
  char* const source = calloc(kPageBytes, 1);
  char* const target = aligned_alloc(kPageBytes, kPageBytes);
  source[0] = (char)me;
  railyard_registration* registration = NULL;
  OK(railyard_register(source, kPageBytes, &registration));
  OK(railyard_register_symmetric(target, kPageBytes));
  OK(railyard_put(target, source, kPageBytes, next, RAILYARD_HOST));
  void* mapped = NULL;
  OK(railyard_ptr(target, me, &mapped));
  CHECK(mapped == target);
  OK(railyard_heap_base(me, &mapped));
  CHECK(mapped != NULL && mapped != target);
  OK(railyard_deregister_symmetric(target));
  CHECK(target[0] == previous);
  railyard_deregister(registration);
  free(source);
  free(target);
}

int main(void) {
  CHECK(railyard_my_pe() == -1 && railyard_fence() == RAILYARD_ERROR_USAGE && railyard_last_error()[0] != '\0');
  OK(railyard_init());
  CHECK(railyard_n_pes() == kPes);
  me = railyard_my_pe();
  next = (me + 1) % kPes;
  previous = (me + kPes - 1) % kPes;
  OK(railyard_module_init(NULL));

  railyard_stream stream = NULL;
  OK(railyard_stream_create(&stream));
  use_transfers(RAILYARD_HOST);
  use_transfers(stream);
  use_collectives(RAILYARD_HOST);
  use_collectives(stream);
  OK(railyard_stream_destroy(stream));
  use_atomics();
  use_a_team();
  use_own_memory();
  OK(railyard_finalize());

  railyard_unique_id id;
  OK(railyard_get_unique_id(&id));
  OK(railyard_init_with_id(&id, 0, 1));
  CHECK(railyard_n_pes() == 1);
  OK(railyard_finalize());
  return 0;
}
