#include "batches.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "job.h"

double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void require(bool good, const char* what) {
  if (good) return;
  fprintf(stderr, "PE %d: wrong: %s\n", job_me, what);
  job_abort();
}

void report(const char* name, double value, const char* unit) {
  if (job_me == 0) printf("%s %.5g %s\n", name, value, unit);
  fflush(stdout);
}

static long as_on_pe_0(long value) {
  static double* word;
  if (word == NULL) word = job_allocate(sizeof *word);
  *word = (double)value;
  job_barrier();
  job_broadcast(word, 1, 0);
  job_barrier();
  return (long)*word;
}

double best_of(Batch* batch, long least_repeats, double seconds) {
  enum { kLeastBatches = 4 };
  static long seed;
  const double end = now() + seconds;
  double best = INFINITY;
  for (int done = 0;; ++done) {
    const long fitting = job_me == 0 ? (long)(1e-3 / best) : 0;
    const bool is_over = done >= kLeastBatches && now() > end;
    const long repeats = as_on_pe_0(is_over ? 0 : fitting > least_repeats ? fitting : least_repeats);
    if (repeats == 0) return best;
    const double each = batch(repeats, seed += 1L << 24) / (double)repeats;
    if (each < best) best = each;
  }
}
