// Collectives, one straight after another, for OpenSHMEM and MPI alike. A size is that of a PE's source; for the
// all-to-all, of each of its blocks. The root of a broadcast moves on each time, so that a figure is a latency and
// not the rate of a pipeline. With any argument, only the barrier is timed.

#include <stdio.h>

#include "batches.h"
#include "job.h"

static double* source;
static double* destinations[2];

static double element(long seed, int pe, long index) { return (double)(seed + pe * (1L << 24) + index); }

static void fill(double* data, long elements, long seed, int pe) {
  for (long i = 0; i < elements; ++i) data[i] = element(seed, pe, i);
}

static double total(long seed, long index) {
  double sum = 0;
  for (int pe = 0; pe < job_size; ++pe) sum += element(seed, pe, index);
  return sum;
}

static double start_together(void) {
  job_barrier();
  return now();
}

static double barrier(long repeats, long seed, long count) {
  (void)seed;
  (void)count;
  const double start = start_together();
  for (long i = 0; i < repeats; ++i) job_barrier();
  return now() - start;
}

// Each call has a new first element, which is checked at once. The rest is checked after the batch.

static double broadcast(long repeats, long seed, long count) {
  for (int i = 0; i < 2; ++i) fill(destinations[i], count, seed, job_me);
  const double start = start_together();
  for (long i = 0; i < repeats; ++i) {
    double* const data = destinations[i % 2];
    const int root = (int)(i % job_size);
    if (job_me == root) data[0] = (double)(seed - i);
    job_broadcast(data, count, root);
    require(data[0] == (double)(seed - i), "a broadcast's first element");
  }
  const double seconds = now() - start;
  for (int first_root = 0; first_root < 2; ++first_root) {
    for (long i = 1; i < count; ++i) {
      require(destinations[first_root][i] == element(seed, first_root, i), "a broadcast's data");
    }
  }
  return seconds;
}

static double sum(long repeats, long seed, long count) {
  fill(source, count, seed, job_me);
  const double start = start_together();
  for (long i = 0; i < repeats; ++i) {
    source[0] = (double)(seed - i);
    job_sum(destinations[i % 2], source, count);
    require(destinations[i % 2][0] == (double)(seed - i) * job_size, "a sum's first element");
  }
  const double seconds = now() - start;
  for (long i = 1; i < count; ++i) require(destinations[0][i] == total(seed, i), "a sum");
  return seconds;
}

static double all_gather(long repeats, long seed, long count) {
  const long previous = (job_me + job_size - 1) % job_size * count;
  fill(source, count, seed, job_me);
  const double start = start_together();
  for (long i = 0; i < repeats; ++i) {
    source[0] = (double)(seed - i);
    job_all_gather(destinations[i % 2], source, count);
    require(destinations[i % 2][previous] == (double)(seed - i), "an all-gather's first element");
  }
  const double seconds = now() - start;
  for (long first = 0; first < count * job_size; first += count) {
    for (long i = 1; i < count; ++i) {
      require(destinations[0][first + i] == element(seed, (int)(first / count), i), "an all-gather's data");
    }
  }
  return seconds;
}

static double all_to_all(long repeats, long seed, long count) {
  const long next = (job_me + 1) % job_size * count;
  const long previous = (job_me + job_size - 1) % job_size * count;
  fill(source, count * job_size, seed, job_me);
  const double start = start_together();
  for (long i = 0; i < repeats; ++i) {
    source[next] = (double)(seed - i);
    job_all_to_all(destinations[i % 2], source, count);
    require(destinations[i % 2][previous] == (double)(seed - i), "an all-to-all's first element");
  }
  const double seconds = now() - start;
  for (int pe = 0; pe < job_size; ++pe) {
    for (long i = pe * count == previous; i < count; ++i) {
      require(destinations[0][pe * count + i] == element(seed, pe, job_me * count + i), "an all-to-all's data");
    }
  }
  return seconds;
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    Batch* batch;
  } operations[] = {
      {"broadcast", broadcast}, {"all-reduce", sum}, {"all-gather", all_gather}, {"all-to-all", all_to_all}};
  static const long sizes[] = {8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 1 << 20, 4 << 20, kLargestBytes};
  enum { kSizes = sizeof sizes / sizeof *sizes, kCases = kSizes * sizeof operations / sizeof *operations };
  Case cases[1 + kCases] = {{"barrier", barrier, 0, "us", 1e6, 0}};
  for (int i = 0; i < kCases; ++i) {
    const long bytes = sizes[i % kSizes];
    const int power = (bytes >= 1 << 10) + (bytes >= 1 << 20);
    Case* const next = &cases[1 + i];
    *next = (Case){"", operations[i / kSizes].batch, bytes / (long)sizeof(double), "us", 1e6, 0};
    snprintf(next->name, sizeof next->name, "%s-%d%s", operations[i / kSizes].name, (int)(bytes >> 10 * power),
             (const char*[]){"B", "KiB", "MiB"}[power]);
  }

  (void)argv;
  job_start();
  require(job_size > 1, "the number of PEs, which must be 2 or more");
  if (argc > 1) {
    measure(cases, 1, 0.2);
  } else {
    source = job_allocate((size_t)kLargestBytes * job_size);
    for (int i = 0; i < 2; ++i) destinations[i] = job_allocate((size_t)kLargestBytes * job_size);
    measure(cases, 1 + kCases, 1.5);
  }
  job_finish();
}
