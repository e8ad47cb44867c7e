# shellcheck shell=bash
# Host calls between two PEs that map each other, beside Open MPI's OpenSHMEM on UCX.

needs_two_cores
build_ours ours point_to_point.c batches.c shmem_job.c
build_open_mpi oshcc peer point_to_point.c batches.c shmem_job.c

round() {
  measure ours on_railyard direct 2 ./ours
  measure_open_mpis peer on_open_mpi direct 2 ./peer
  versus ping-pong 0.95
  versus get 5
  versus fetch-add 2
  versus put-rate-neighbouring 5
  versus put-rate-scattered -
  versus put-1MiB 0.95
  versus barrier 2
}
