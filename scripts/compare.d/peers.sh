# shellcheck shell=bash disable=SC2034,SC2154
# One PE with 4,096 peers on simulated ionic NICs. The peer's column holds the limit: 12 times the time for 410 peers,
# 32 MiB and 16 KiB for each peer, and the instructions of a put while only one peer is connected.

program=$root/build/bin/railyard-bench-peers
[[ $prefix == "$work"/* ]] || skip "its program is not installed, so leave out --prefix"
[[ -x $program ]] || skip "build/ has no ${program##*/}, which needs libibverbs and x86-64"
"$root/scripts/nic-sim" ionic -- true || skip "ionic's provider is not to be had"
needs_two_cores

round() {
  measure few "$root/scripts/nic-sim" ionic -- "$program" 410
  measure ours "$root/scripts/nic-sim" ionic -- "$program" 4096
  echo "time ${figures[ours/time]} $(awk -v few="${figures[few/time]}" 'BEGIN { print 12 * few }') ms 1"
  echo "memory ${figures[ours/memory]} $((32 * 1024 + 16 * 4096)) KiB 1"
  echo "put ${figures[ours/put-among-all]} ${figures[ours/put-among-one]} instructions 1"
}
