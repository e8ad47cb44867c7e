# shellcheck shell=bash disable=SC2034,SC2154
# The share of a core that each PE of an idle job takes. The limit stands in for a peer.

rounds=1
build_ours ours idle.c batches.c shmem_job.c

round() {
  local route state
  for route in direct tcp; do
    [[ $route == direct ]] || needs_tcp
    measure ours on_railyard "$route" 2 ./ours
    for state in asleep waiting; do echo "$route-$state ${figures[ours/$state]} 2 % 1"; done
  done
}
