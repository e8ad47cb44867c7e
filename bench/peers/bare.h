// Shared by the programs that measure floors: what the machine can do with no library. Define _GNU_SOURCE first.
#ifndef BENCH_PEERS_BARE_H
#define BENCH_PEERS_BARE_H

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline void must(bool good, const char* step) {
  if (good) return;
  perror(step);
  exit(1);
}

static inline double seconds_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/// Binds the process to one allowed core, round-robin by its number. Returns how many cores there are.
static inline int bind_to_core(int process) {
  cpu_set_t allowed;
  must(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "sched_getaffinity");
  const int cores = CPU_COUNT(&allowed);
  for (int cpu = 0, place = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed) && place++ != process % cores) CPU_CLR(cpu, &allowed);
  }
  must(sched_setaffinity(0, sizeof allowed, &allowed) == 0, "sched_setaffinity");
  return cores;
}

#endif
