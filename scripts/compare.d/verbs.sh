# shellcheck shell=bash disable=SC2034,SC2154
# Host calls over Soft-RoCE in a VM, beside perftest on the same devices. The NICs are software on emulated processors,
# so this measures our overhead and no hardware. With both ends on one NIC, that is all it measures. Between two, QEMU's
# wire is a third busy thread, and on two cores the figures are mostly the host's time slices; they have no target.
# The lines on failover give its cost over the default.

rounds=5
needs ib_write_lat ib_read_lat ib_write_bw qemu-system-x86_64 busybox
needs_two_cores
build_ours ours as_perftest.c batches.c shmem_job.c
# The guest sees no temporary folder but this one.
cp -a "$prefix" installed

cat >guest <<'GUEST'
set -euo pipefail
library=$(find "$PWD/installed" -name librailyard-shmem.so)
export LD_LIBRARY_PATH=${library%/*} RAILYARD_TRANSPORTS=verbs

# perftest PROGRAM BYTES COUNT: the line of results.
perftest() {
  local options=(-x 1 -F -s "$2" -n "$3")
  taskset -c 1 "$1" -d "$target" "${options[@]}" &>/dev/null &
  until ss -ltn | grep -q :18515; do sleep 0.2; done
  taskset -c 0 "$1" -d rxe0 "${options[@]}" 127.0.0.1 2>&1 | grep -E "^ *$2 "
  wait
}

# A turn lasts a fraction of a second, and the host's speed changes as fast. So one boot holds several.
for turn in rxe0-{1..4} rxe1; do
  target=${turn%-*}
  export RAILYARD_NIC_MAP=0=rxe0,1=$target
  installed/bin/railyard run -n 2 ./ours >"ours-$turn.txt"
  {
    perftest ib_write_lat 8 300 | awk '{ print "ping-pong", $5, "us" }'
    perftest ib_read_lat 8 300 | awk '{ print "get", $5, "us" }'
    perftest ib_write_bw 1048576 8 | awk '{ print "put-1MiB", $4 * 1.048576e-3, "GB/s" }'
    perftest ib_write_bw 8 2000 | awk '{ print "put-rate-neighbouring", $5, "Mops/s"; print "put-rate-scattered", $5, "Mops/s" }'
  } >"peer-$turn.txt"
done
RAILYARD_NIC_MAP=0=rxe0,1=rxe0 RAILYARD_FAILOVER=1 installed/bin/railyard run -n 2 ./ours >failover.txt
GUEST

round() {
  local name
  "$root/scripts/rdma-vm" --nics 2 --memory 2048 -- bash guest >&2
  for name in rxe0-{1..4}; do
    measure ours cat "ours-$name.txt"
    measure peer cat "peer-$name.txt"
    versus ping-pong 0.87
    versus get 0.87
    versus put-1MiB 0.9
    versus put-rate-neighbouring 4
    versus put-rate-scattered 1
  done
  measure failover cat failover.txt
  for name in ping-pong fetch-add put-rate-scattered put-1MiB; do
    echo "failover-$name ${figures[failover/$name]} ${figures[ours/$name]} ${units[$name]} -"
  done
  measure ours cat ours-rxe1.txt
  measure peer cat peer-rxe1.txt
  for name in ping-pong get put-1MiB put-rate-neighbouring put-rate-scattered; do
    versus "$name" - peer "two-nics-$name"
  done
}
