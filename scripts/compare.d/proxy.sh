# shellcheck shell=bash disable=SC2034,SC2154
# A kernel's puts through the ring, the proxy and the verbs transport into a sink, beside a bare ring between the same
# two cores. For the counts, the peer's column holds the limit.

program=$root/build/bin/railyard-bench-proxy-cpu
[[ $prefix == "$work"/* ]] || skip "its program is not installed, so leave out --prefix"
[[ -x $program ]] || skip "build/ has no ${program##*/}, which needs libibverbs"
needs valgrind
needs_two_cores

for pattern in neighbouring:1 scattered:40503; do
  puts=$(valgrind --quiet --tool=callgrind --toggle-collect='*ProxyHarness::drain*' --callgrind-out-file=profile \
    "$program" count "${pattern#*:}" | awk '$1 == "puts" { print $2 }')
  awk -v name="${pattern%:*}" -v puts="$puts" '$1 == "totals:" { print "instructions-" name, $2 / puts, 60, "each", 1 }' profile
done

round() {
  local pattern
  measure ours "$program"
  for pattern in neighbouring scattered; do
    echo "rate-$pattern ${figures[ours/rate-$pattern]} ${figures[ours/bare-rate-$pattern]} Mops/s 0.5" \
      "${figures[ours/claiming-rate-$pattern]}"
    echo "batch-$pattern ${figures[ours/batch-$pattern]} 16 puts/bell 1"
  done
}
