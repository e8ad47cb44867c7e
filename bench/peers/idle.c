// The share of a core that the busiest PE takes, with all its threads: while all sleep, and while the others wait in a
// barrier for a PE that sleeps.

#include <shmem.h>
#include <time.h>
#include <unistd.h>

#include "batches.h"
#include "job.h"

static double busiest_share(bool sleeps) {
  static double share;
  shmem_barrier_all();
  const double start = now();
  const clock_t used = clock();
  if (sleeps) sleep(5);
  shmem_barrier_all();
  share = (double)(clock() - used) / CLOCKS_PER_SEC / (now() - start);
  shmem_barrier_all();
  double most = 0;
  for (int pe = 0; pe < job_size; ++pe) {
    const double theirs = shmem_double_g(&share, pe);
    if (theirs > most) most = theirs;
  }
  return most;
}

int main(void) {
  job_start();
  report("asleep", 100 * busiest_share(true), "%");
  report("waiting", 100 * busiest_share(job_me == 0), "%");
  job_finish();
}
