// Times work in many short batches and keeps the best, which shows what a library does when each PE has a core.
#ifndef BENCH_PEERS_BATCHES_H
#define BENCH_PEERS_BATCHES_H

#include <stdbool.h>

/// Every PE calls it. It does `repeats` operations on data made from `seed`, checks them, and returns their seconds.
typedef double Batch(long repeats, long seed);

/// Collective. PE 0's least seconds for one operation, in batches of about a millisecond that fill `seconds`.
double best_of(Batch* batch, long least_repeats, double seconds);

double now(void);

/// Ends the job unless `good`.
void require(bool good, const char* what);

/// PE 0 prints the line that scripts/compare reads.
void report(const char* name, double value, const char* unit);

#endif
