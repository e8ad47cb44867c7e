# shellcheck shell=bash disable=SC2154
# The host's collectives on one machine, beside Open MPI's OpenSHMEM and its MPI.

needs_two_cores
build_collectives
build_with cc bare bare_barrier.c

round() {
  local peer
  compare_collectives direct

  measure ours on_railyard direct 8 ./ours barrier
  measure ours timeout 120 ./bare
  for peer in oshmem mpi; do
    measure_open_mpis "$peer" on_open_mpi direct 8 "./$peer" barrier
    versus barrier 2 "$peer" "barrier-of-8:$peer"
  done
}
