# shellcheck shell=bash disable=SC2034,SC2154
# Host calls between two Soft-RoCE NICs in a VM, beside perftest on the same two. The NICs are software on emulated
# processors, so this measures our overhead and no hardware. The last lines give failover's cost over the default.

rounds=3
needs ib_write_lat ib_read_lat ib_write_bw qemu-system-x86_64 busybox
needs_two_cores
build_ours ours point_to_point.c batches.c shmem_job.c
# The guest sees no temporary folder but this one.
cp -a "$prefix" installed

cat >guest <<'GUEST'
set -euo pipefail
library=$(find "$PWD/installed" -name librailyard-shmem.so)
export LD_LIBRARY_PATH=${library%/*} RAILYARD_TRANSPORTS=verbs RAILYARD_NIC_MAP=0=rxe0,1=rxe1

# perftest PROGRAM BYTES COUNT: the line of results.
perftest() {
  local options=(-x 1 -F -s "$2" -n "$3")
  taskset -c 1 "$1" -d rxe1 "${options[@]}" >/dev/null &
  until ss -ltn | grep -q :18515; do sleep 0.2; done
  taskset -c 0 "$1" -d rxe0 "${options[@]}" 127.0.0.1 | grep -E "^ *$2 "
  wait
}

installed/bin/railyard run -n 2 ./ours >ours.txt
RAILYARD_FAILOVER=1 installed/bin/railyard run -n 2 ./ours >failover.txt
{
  perftest ib_write_lat 8 100 | awk '{ print "ping-pong", $5, "us" }'
  perftest ib_read_lat 8 100 | awk '{ print "get", $5, "us" }'
  perftest ib_write_bw 1048576 8 | awk '{ print "put-1MiB", $4 * 1.048576e-3, "GB/s" }'
  perftest ib_write_bw 8 2000 | awk '{ print "put-rate-neighbouring", $5, "Mops/s"; print "put-rate-scattered", $5, "Mops/s" }'
} >peer.txt
GUEST

round() {
  "$root/scripts/rdma-vm" --nics 2 --memory 2048 -- bash guest >&2
  measure ours cat ours.txt
  measure peer cat peer.txt
  measure failover cat failover.txt
  versus ping-pong 0.87
  versus get 0.87
  versus put-1MiB 0.9
  versus put-rate-neighbouring 4
  versus put-rate-scattered 1
  local name
  for name in ping-pong fetch-add put-rate-scattered put-1MiB; do
    echo "failover-$name ${figures[failover/$name]} ${figures[ours/$name]} ${units[$name]} -"
  done
}
