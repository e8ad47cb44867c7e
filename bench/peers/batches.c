#include "batches.h"

#include <stdio.h>
#include <string.h>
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

static void run_batch(Case* current) {
  const long least = current->best > 1e-3 || current->parameter > 1 << 20 ? 2 : 4;
  static long seed;
  const long fitting = job_me == 0 && current->best != 0 ? (long)(1e-3 / current->best) : 0;
  const long repeats = as_on_pe_0(fitting > least ? fitting : least);
  const double each = current->batch(repeats, seed += 1L << 24, current->parameter) / (double)repeats;
  if (current->best == 0 || each < current->best) current->best = each;
}

void measure(Case* cases, int count, double seconds) {
  enum { kLeastPasses = 3, kBatchesInARow = 2 };
  const double end = now() + seconds;
  for (int pass = 0; as_on_pe_0(pass < kLeastPasses || now() < end); ++pass) {
    for (int i = 0; i < count * kBatchesInARow; ++i) run_batch(&cases[i / kBatchesInARow]);
  }
  for (const Case* done = cases; done != cases + count; ++done) {
    report(done->name, strcmp(done->unit, "us") == 0 ? done->amount * done->best : done->amount / done->best,
           done->unit);
  }
}
