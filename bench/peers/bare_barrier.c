// The floor of a barrier of 8 processes, which are dealt evenly to the cores. Each adds to one counter, and yields only
// while a process on its own core is still to come.

#define _GNU_SOURCE
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bare.h"

enum { kProcesses = 8, kBatches = 200, kRepeats = 128 };

typedef struct {
  _Alignas(128) long arrivals;
} Counter;

int main(void) {
  Counter* const all =
      mmap(NULL, (1 + kProcesses) * sizeof *all, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  must(all != MAP_FAILED, "mmap");
  int me = 0;
  for (int other = 1; other < kProcesses && me == 0; ++other) {
    const pid_t child = fork();
    must(child >= 0, "fork");
    if (child == 0) me = other;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int cores = bind_to_core(me);
  Counter* const here = all + 1 + me % cores;
  const int sharers = (kProcesses - 1 - me % cores) / cores + 1;

  double best = INFINITY;
  for (long epoch = 0; epoch < kBatches * kRepeats;) {
    const double start = seconds_now();
    for (int i = 0; i < kRepeats; ++i) {
      ++epoch;
      __atomic_fetch_add(&here->arrivals, 1, __ATOMIC_RELAXED);
      __atomic_fetch_add(&all->arrivals, 1, __ATOMIC_RELEASE);
      while (__atomic_load_n(&all->arrivals, __ATOMIC_ACQUIRE) < epoch * kProcesses) {
        if (__atomic_load_n(&here->arrivals, __ATOMIC_RELAXED) < epoch * sharers) sched_yield();
      }
    }
    const double each = (seconds_now() - start) / kRepeats;
    if (each < best) best = each;
  }
  while (wait(NULL) > 0) continue;
  if (me == 0) printf("bare-barrier %.5g us\n", 1e6 * best);
}
