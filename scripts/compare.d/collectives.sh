# shellcheck shell=bash disable=SC2154
# The host's collectives on one machine, beside Open MPI's OpenSHMEM and its MPI.

needs_two_cores
build_ours ours collectives.c batches.c shmem_job.c
build_open_mpi oshcc oshmem collectives.c batches.c shmem_job.c
build_open_mpi mpicc mpi collectives.c batches.c mpi_job.c
build_with cc bare bare_barrier.c

round() {
  local name peer
  measure ours on_railyard direct 2 ./ours
  for peer in oshmem mpi; do measure_open_mpis "$peer" on_open_mpi direct 2 "./$peer"; done
  for name in "${names[@]}"; do
    [[ $name != bare-* ]] || continue
    for peer in oshmem mpi; do versus "$name" 1 "$peer" "$name:$peer"; done
  done

  measure ours on_railyard direct 8 ./ours barrier
  measure ours timeout 120 ./bare
  for peer in oshmem mpi; do
    measure_open_mpis "$peer" on_open_mpi direct 8 "./$peer" barrier
    versus barrier 2 "$peer" "barrier-of-8:$peer"
  done
}
