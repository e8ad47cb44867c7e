// Times work in many short batches and keeps the best, which shows what a library does when each PE has a core.
#ifndef BENCH_PEERS_BATCHES_H
#define BENCH_PEERS_BATCHES_H

#include <stdbool.h>

/// Every PE calls it. It does `repeats` operations on data made from `seed`, checks them, and returns their seconds.
typedef double Batch(long repeats, long seed, long parameter);

typedef struct {
  char name[32];
  Batch* batch;
  long parameter;
  const char* unit;  ///< "us", or a rate.
  double amount;     ///< The figure to report if an operation took one second.
  double best;       ///< Seconds for an operation; 0 until it has run.
} Case;

/// Collective. Cycles through the cases for `seconds`, in batches of about a millisecond, and reports the best of each.
/// So all cases see the same changes in the machine, such as a hypervisor moving its cores apart.
void measure(Case* cases, int count, double seconds);

double now(void);

/// Ends the job unless `good`.
void require(bool good, const char* what);

/// PE 0 prints the line that scripts/compare reads.
void report(const char* name, double value, const char* unit);

#endif
