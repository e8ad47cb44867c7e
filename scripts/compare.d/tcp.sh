# shellcheck shell=bash disable=SC2154
# Host calls over loopback TCP, beside Open MPI's OpenSHMEM on UCX. The floor is a bare socket.

needs_two_cores
needs_tcp
build_ours ours point_to_point.c batches.c shmem_job.c
build_open_mpi oshcc peer point_to_point.c batches.c shmem_job.c
build_with cc bare bare_socket.c

round() {
  measure ours on_railyard tcp 2 ./ours
  measure_open_mpis peer on_open_mpi tcp 2 ./peer
  measure ours timeout 120 ./bare
  versus ping-pong 2
  versus get 1.1
  echo "get-beside-epoll ${figures[ours/get]} ${figures[ours/epoll-get]}@bare-socket us -"
  versus fetch-add 1.1
  versus put-rate-neighbouring 20
  versus put-rate-scattered -
  versus put-1MiB 1.05
  versus barrier 1.2
}
