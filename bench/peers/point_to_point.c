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
static long* their_flag;  ///< Null unless it is mapped.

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

static void bare_raise(long value) { __atomic_store_n(their_flag, value, __ATOMIC_RELEASE); }

static void bare_await(long value) {
  while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) < value) continue;
}

static double ping_pong(long repeats, long seed, long is_bare) {
  const double start = start_with_flag(seed);
  for (long sequence = seed + 1; sequence <= seed + repeats; ++sequence) {
    if (job_me == 0) is_bare ? bare_raise(sequence) : shmem_long_p(flag, sequence, 1);
    is_bare ? bare_await(sequence) : shmem_long_wait_until(flag, SHMEM_CMP_EQ, sequence);
    if (job_me == 1) is_bare ? bare_raise(sequence) : shmem_long_p(flag, sequence, 0);
  }
  const double seconds = since(start);
  require(*flag == seed + repeats, "the last value of the ping-pong");
  return seconds;
}

static double get(long repeats, long seed, long pe) {
  long wrong = 0;
  const double start = start_with_flag(seed + job_me);
  for (long left = job_me == 0 ? repeats : 0; left != 0; --left) wrong |= shmem_long_g(flag, (int)pe) ^ (seed + pe);
  const double seconds = since(start);
  require(wrong == 0, "a get's value");
  return seconds;
}

static double fetch_add(long repeats, long seed, long is_bare) {
  long wrong = 0;
  const double start = start_with_flag(seed);
  for (long next = seed; job_me == 0 && next < seed + repeats; ++next) {
    wrong |= next ^
             (is_bare ? __atomic_fetch_add(their_flag, 1, __ATOMIC_SEQ_CST) : shmem_long_atomic_fetch_add(flag, 1, 1));
  }
  const double seconds = since(start);
  require(wrong == 0 && *flag == seed + job_me * repeats, "a fetched value or the sum");
  return seconds;
}

static size_t word_of(long put, long step) { return (size_t)(put * step) % kWords; }

/// One repeat is a window of puts and a quiet.
static double put_words(long repeats, long seed, long step) {
  long* const words = destination;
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

static double put_block(long repeats, long seed, long is_bare) {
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

/// In the bare one, each PE raises the other's flag and waits for its own.
static double barrier(long repeats, long seed, long is_bare) {
  const double start = start_with_flag(seed);
  for (long epoch = seed + 1; epoch <= seed + repeats; ++epoch) {
    if (is_bare) bare_raise(epoch);
    is_bare ? bare_await(epoch) : shmem_barrier_all();
  }
  const double seconds = since(start);
  shmem_long_p(flag, seed - 1, 1 - job_me);
  shmem_barrier_all();
  require(*flag == seed - 1, "a put before a barrier");
  return seconds;
}

int main(void) {
  enum { kOnEveryRoute = 7 };
  const double gigabytes = kWords * sizeof(long) / 1e9;
  Case cases[] = {{"ping-pong", ping_pong, false, "us", 1e6 / 2, 0},
                  {"get", get, 1, "us", 1e6, 0},
                  {"fetch-add", fetch_add, false, "us", 1e6, 0},
                  {"barrier", barrier, false, "us", 1e6, 0},
                  {"put-rate-neighbouring", put_words, 1, "Mops/s", kWindow / 1e6, 0},
                  {"put-rate-scattered", put_words, kScatter, "Mops/s", kWindow / 1e6, 0},
                  {"put-1MiB", put_block, false, "GB/s", gigabytes, 0},
                  {"bare-ping-pong", ping_pong, true, "us", 1e6 / 2, 0},
                  {"bare-fetch-add", fetch_add, true, "us", 1e6, 0},
                  {"bare-barrier", barrier, true, "us", 1e6, 0},
                  {"bare-put-1MiB", put_block, true, "GB/s", gigabytes, 0}};
  job_start();
  require(job_size == 2, "the number of PEs, which must be 2");
  flag = job_allocate(sizeof *flag);
  source = job_allocate(kWords * sizeof(long));
  destination = job_allocate(kWords * sizeof(long));
  their_flag = shmem_ptr(flag, 1 - job_me);
  measure(cases, their_flag != NULL ? sizeof cases / sizeof *cases : kOnEveryRoute, 1);
  job_finish();
}
