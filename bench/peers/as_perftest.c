// What perftest measures, by its method: the median of single operations, and the rate of one long stream of puts.

#include <shmem.h>
#include <stdlib.h>

#include "batches.h"
#include "job.h"

enum { kSamples = 300, kPuts = 2000, kBlocks = 8, kWords = (1 << 20) / sizeof(long), kScatter = 40503 };

static int ascending(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

static void ping_pong(long* flag, long sequence) {
  if (job_me == 0) shmem_long_p(flag, sequence, 1);
  shmem_long_wait_until(flag, SHMEM_CMP_EQ, sequence);
  if (job_me == 1) shmem_long_p(flag, sequence, 0);
}

static void get(long* flag, long sequence) {
  (void)sequence;
  if (job_me == 0) require(shmem_long_g(flag, 1) == 0, "a get's value");
}

static void fetch_add(long* flag, long sequence) {
  if (job_me == 0) require(shmem_long_atomic_fetch_add(flag, 1, 1) == sequence - 1, "a fetched value");
}

static double median_seconds(void (*operation)(long*, long), long* flag) {
  double samples[kSamples];
  *flag = 0;
  shmem_barrier_all();
  // The guest's clock is an emulated device, and slower than an operation. Its cycle counter is not.
  const double start = now();
  const unsigned long long first = __builtin_ia32_rdtsc();
  unsigned long long last = first;
  for (int i = 0; i < kSamples; ++i) {
    operation(flag, i + 1);
    const unsigned long long cycles = __builtin_ia32_rdtsc() - last;
    samples[i] = (double)cycles;
    last += cycles;
  }
  const double cycle = (now() - start) / (double)(last - first);
  shmem_barrier_all();
  qsort(samples, kSamples, sizeof *samples, ascending);
  return samples[kSamples / 2] * cycle;
}

static double seconds_for_words(long* words, long step) {
  shmem_barrier_all();
  const double start = now();
  for (long put = 0; job_me == 0 && put < kPuts; ++put) shmem_long_p(&words[put * step % kWords], put + step, 1);
  shmem_quiet();
  const double seconds = now() - start;
  shmem_barrier_all();
  for (long put = 0; job_me == 1 && put < kPuts; ++put) require(words[put * step % kWords] == put + step, "a word");
  return seconds;
}

static double seconds_for_blocks(long* destination, long* source) {
  for (long word = 0; word < kWords; ++word) source[word] = -word;
  shmem_barrier_all();
  const double start = now();
  for (int block = 0; job_me == 0 && block < kBlocks; ++block) shmem_long_put_nbi(destination, source, kWords, 1);
  shmem_quiet();
  const double seconds = now() - start;
  shmem_barrier_all();
  for (long word = 0; job_me == 1 && word < kWords; ++word) require(destination[word] == -word, "a block's data");
  return seconds;
}

int main(void) {
  job_start();
  require(job_size == 2, "the number of PEs, which must be 2");
  long* const source = job_allocate(kWords * sizeof(long));
  long* const destination = job_allocate(kWords * sizeof(long));
  report("ping-pong", median_seconds(ping_pong, destination) * 1e6 / 2, "us");
  report("get", median_seconds(get, destination) * 1e6, "us");
  report("fetch-add", median_seconds(fetch_add, destination) * 1e6, "us");
  report("put-rate-neighbouring", kPuts / 1e6 / seconds_for_words(destination, 1), "Mops/s");
  report("put-rate-scattered", kPuts / 1e6 / seconds_for_words(destination, kScatter), "Mops/s");
  report("put-1MiB", (double)(sizeof(long) * kWords * kBlocks) / 1e9 / seconds_for_blocks(destination, source), "GB/s");
  job_finish();
}
