// Collectives, one straight after another, for OpenSHMEM and MPI alike. A size is that of a PE's source; for the
// all-to-all, of each of its blocks. The root of a broadcast moves on each time, so that a figure is a latency and
// not the rate of a pipeline. With any argument, only the barrier is timed.

#include <stdio.h>

#include "batches.h"
#include "job.h"

static double* source;
static double* destinations[2];
static size_t count;

static double element(long seed, int pe, size_t index) { return (double)(seed + pe * (1L << 22) + (long)index); }

static void fill(double* data, size_t elements, long seed, int pe) {
  for (size_t i = 0; i < elements; ++i) data[i] = element(seed, pe, i);
}

static double total(long seed, size_t index) {
  double sum = 0;
  for (int pe = 0; pe < job_size; ++pe) sum += element(seed, pe, index);
  return sum;
}

static double start_together(void) {
  job_barrier();
  return now();
}

static double barrier(long repeats, long seed) {
  (void)seed;
  const double start = start_together();
  for (long i = 0; i < repeats; ++i) job_barrier();
  return now() - start;
}

// Each call has a new first element, which is checked at once. The rest is checked after the batch.

static double broadcast(long repeats, long seed) {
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
    for (size_t i = 1; i < count; ++i) {
      require(destinations[first_root][i] == element(seed, first_root, i), "a broadcast's data");
    }
  }
  return seconds;
}

static double sum(long repeats, long seed) {
  fill(source, count, seed, job_me);
  const double start = start_together();
  for (long i = 0; i < repeats; ++i) {
    source[0] = (double)(seed - i);
    job_sum(destinations[i % 2], source, count);
    require(destinations[i % 2][0] == (double)(seed - i) * job_size, "a sum's first element");
  }
  const double seconds = now() - start;
  for (size_t i = 1; i < count; ++i) require(destinations[0][i] == total(seed, i), "a sum");
  return seconds;
}

static double all_to_all(long repeats, long seed) {
  const size_t next = (job_me + 1) % job_size * count;
  const size_t previous = (job_me + job_size - 1) % job_size * count;
  fill(source, count * job_size, seed, job_me);
  const double start = start_together();
  for (long i = 0; i < repeats; ++i) {
    source[next] = (double)(seed - i);
    job_all_to_all(destinations[i % 2], source, count);
    require(destinations[i % 2][previous] == (double)(seed - i), "an all-to-all's first element");
  }
  const double seconds = now() - start;
  for (size_t i = 0; i < count * job_size; ++i) {
    const double sent = element(seed, (int)(i / count), job_me * count + i % count);
    require(i == previous || destinations[0][i] == sent, "an all-to-all's data");
  }
  return seconds;
}

static void measure(const char* operation, Batch* batch) {
  static const struct {
    size_t bytes;
    const char* name;
  } sizes[] = {{8, "8B"},           {64, "64B"},           {512, "512B"},     {4 << 10, "4KiB"},
               {32 << 10, "32KiB"}, {256 << 10, "256KiB"}, {1 << 20, "1MiB"}, {kLargestBytes, "4MiB"}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i) {
    char name[64];
    snprintf(name, sizeof name, "%s-%s", operation, sizes[i].name);
    count = sizes[i].bytes / sizeof(double);
    report(name, 1e6 * best_of(batch, 4, 0.02), "us");
  }
}

int main(int argc, char** argv) {
  (void)argv;
  job_start();
  report("barrier", 1e6 * best_of(barrier, 16, 0.1), "us");
  if (argc == 1) {
    require(job_size > 1, "the number of PEs, which must be 2 or more");
    source = job_allocate((size_t)kLargestBytes * job_size);
    for (int i = 0; i < 2; ++i) destinations[i] = job_allocate((size_t)kLargestBytes * job_size);
    measure("broadcast", broadcast);
    measure("all-reduce", sum);
    measure("all-to-all", all_to_all);
  }
  job_finish();
}
