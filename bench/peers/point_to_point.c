// Latency, rate and bandwidth from PE 0 to PE 1 in OpenSHMEM 1.4. Where PE 1's memory is mapped, the lines whose names
// start with "bare" give the same work with no library.

#include <shmem.h>
#include <string.h>

#include "batches.h"
#include "job.h"

enum { kWords = (1 << 20) / sizeof(long), kWindow = 256, kScatter = 40503 };

static long* flag;
static long* source;
static long* destination;
static bool is_bare;
static long stride;

static double start_with_flag(long value) {
  *flag = value;
  shmem_barrier_all();
  return now();
}

static double since(double start) {
  const double seconds = now() - start;
  shmem_barrier_all();
  return seconds;
}

static double ping_pong(long repeats, long seed) {
  const double start = start_with_flag(seed);
  for (long ball = seed + 1; ball <= seed + repeats; ++ball) {
    if (job_me == 0) shmem_long_p(flag, ball, 1);
    shmem_long_wait_until(flag, SHMEM_CMP_EQ, ball);
    if (job_me == 1) shmem_long_p(flag, ball, 0);
  }
  const double seconds = since(start);
  require(*flag == seed + repeats, "the last ball");
  return seconds;
}

static double bare_ping_pong(long repeats, long seed) {
  long* const theirs = shmem_ptr(flag, 1 - job_me);
  const double start = start_with_flag(seed);
  for (long ball = seed + 1; ball <= seed + repeats; ++ball) {
    if (job_me == 0) __atomic_store_n(theirs, ball, __ATOMIC_RELEASE);
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != ball) continue;
    if (job_me == 1) __atomic_store_n(theirs, ball, __ATOMIC_RELEASE);
  }
  return since(start);
}

static double get(long repeats, long seed) {
  long wrong = 0;
  const double start = start_with_flag(seed + job_me);
  for (long left = job_me == 0 ? repeats : 0; left != 0; --left) wrong |= shmem_long_g(flag, 1) ^ (seed + 1);
  const double seconds = since(start);
  require(wrong == 0, "a get's value");
  return seconds;
}

static double fetch_add(long repeats, long seed) {
  long wrong = 0;
  long* const theirs = shmem_ptr(flag, 1);
  const double start = start_with_flag(seed);
  for (long next = seed; job_me == 0 && next < seed + repeats; ++next) {
    wrong |=
        next ^ (is_bare ? __atomic_fetch_add(theirs, 1, __ATOMIC_SEQ_CST) : shmem_long_atomic_fetch_add(flag, 1, 1));
  }
  const double seconds = since(start);
  require(wrong == 0 && *flag == seed + job_me * repeats, "a fetched value or the sum");
  return seconds;
}

static size_t word_of(long put, long step) { return (size_t)(put * step) % kWords; }

/// One repeat is a window of puts and a quiet.
static double put_words(long repeats, long seed) {
  long* const words = destination;
  const long step = stride;
  const long puts = repeats * kWindow;
  const double start = start_with_flag(0);
  for (long first = job_me == 0 ? 0 : puts; first < puts; first += kWindow) {
    for (long put = first; put < first + kWindow; ++put) shmem_long_p(&words[word_of(put, step)], seed + put, 1);
    shmem_quiet();
  }
  const double seconds = since(start);
  for (long put = puts > kWords ? puts - kWords : 0; job_me == 1 && put < puts; ++put) {
    require(words[word_of(put, step)] == seed + put, "a word that was put");
  }
  return seconds;
}

static double put_block(long repeats, long seed) {
  for (long word = 0; job_me == 0 && word < kWords; ++word) source[word] = seed + word;
  const double start = start_with_flag(0);
  for (long left = job_me == 0 ? repeats : 0; left != 0; --left) {
    if (is_bare) {
      memcpy(shmem_ptr(destination, 1), source, kWords * sizeof(long));
    } else {
      shmem_long_put(destination, source, kWords, 1);
      shmem_quiet();
    }
  }
  const double seconds = since(start);
  for (long word = 0; job_me == 1 && word < kWords; ++word) require(destination[word] == seed + word, "a block's data");
  return seconds;
}

static double barrier(long repeats, long seed) {
  const double start = start_with_flag(seed);
  for (long left = repeats; left > 1; --left) shmem_barrier_all();
  shmem_long_p(flag, seed + 1, 1 - job_me);
  shmem_barrier_all();
  const double seconds = now() - start;
  require(*flag == seed + 1, "a put before a barrier");
  return seconds;
}

/// Each PE raises the other's flag and waits for its own.
static double bare_barrier(long repeats, long seed) {
  long* const theirs = shmem_ptr(flag, 1 - job_me);
  const double start = start_with_flag(seed);
  for (long meeting = seed + 1; meeting <= seed + repeats; ++meeting) {
    __atomic_store_n(theirs, meeting, __ATOMIC_RELEASE);
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) < meeting) continue;
  }
  return since(start);
}

int main(void) {
  const double seconds = 0.1;
  job_start();
  require(job_size == 2, "the number of PEs, which must be 2");
  flag = job_allocate(sizeof *flag);
  source = job_allocate(kWords * sizeof(long));
  destination = job_allocate(kWords * sizeof(long));
  const bool is_mapped = shmem_ptr(flag, 1 - job_me) != NULL;

  report("ping-pong", 1e6 * best_of(ping_pong, 16, seconds) / 2, "us");
  if (is_mapped) report("bare-ping-pong", 1e6 * best_of(bare_ping_pong, 16, seconds) / 2, "us");
  report("get", 1e6 * best_of(get, 16, seconds), "us");
  report("barrier", 1e6 * best_of(barrier, 16, seconds), "us");
  if (is_mapped) report("bare-barrier", 1e6 * best_of(bare_barrier, 16, seconds), "us");
  stride = 1;
  report("put-rate-neighbouring", kWindow / 1e6 / best_of(put_words, 1, seconds), "Mops/s");
  stride = kScatter;
  report("put-rate-scattered", kWindow / 1e6 / best_of(put_words, 1, seconds), "Mops/s");
  for (int bare = 0; bare <= is_mapped; ++bare) {
    is_bare = bare;
    report(bare ? "bare-fetch-add" : "fetch-add", 1e6 * best_of(fetch_add, 16, seconds), "us");
    report(bare ? "bare-put-1MiB" : "put-1MiB", kWords * sizeof(long) / 1e9 / best_of(put_block, 4, seconds), "GB/s");
  }
  job_finish();
}
