// What the comparisons need of a library. shmem_job.c has it in OpenSHMEM 1.4, and mpi_job.c in MPI.
#ifndef BENCH_PEERS_JOB_H
#define BENCH_PEERS_JOB_H

#include <stddef.h>

extern int job_me;
extern int job_size;

void job_start(void);
void job_finish(void);
_Noreturn void job_abort(void);

/// Collective. The memory lasts until job_finish(), and no collective may take more than `kLargestBytes` from a PE.
void* job_allocate(size_t bytes);
enum { kLargestBytes = 64 << 20 };

void job_barrier(void);

// No collective may write to the destination of the one before it. A broadcast's root sends from its `data`.
void job_broadcast(double* data, size_t count, int root);
void job_sum(double* to, const double* from, size_t count);
void job_all_gather(double* to, const double* from, size_t count);
void job_all_to_all(double* to, const double* from, size_t count);

#endif
