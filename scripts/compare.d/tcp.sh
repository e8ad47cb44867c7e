# shellcheck shell=bash
# Host calls over loopback TCP, beside Open MPI's OpenSHMEM on UCX. The floor is a bare socket.

needs_two_cores
needs_tcp
build_ours ours point_to_point.c batches.c shmem_job.c
build_oshmem peer point_to_point.c batches.c shmem_job.c
build_with cc bare bare_socket.c

round() {
  measure ours on_railyard tcp 2 ./ours
  measure peer on_open_mpi tcp 2 ./peer
  measure ours timeout 120 ./bare
  versus ping-pong 1
  versus get 0.8
  versus fetch-add 0.8
  versus put-rate-neighbouring 20
  versus put-rate-scattered -
  versus put-1MiB 2
  versus barrier 0.8
}
