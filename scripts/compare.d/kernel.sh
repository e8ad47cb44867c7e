# shellcheck shell=bash disable=SC2154
# Puts from a kernel on the CPU target, beside the baselines that take turns with them in `railyard bench`.

round() {
  "$prefix/bin/railyard" bench --route direct --tests point | awk -F '  +' '
    function line(name, unit, target) { print name, $5, words[split($6, words, " ")], unit, target }
    $3 != "kernel" { next }
    $1 ~ /^p, / { line("put-rate-" substr($1, 4), "Mops/s", 0.5) }
    $1 == "put" && $4 == "1 MiB" { line("block-put-1MiB", "GB/s", 0.9) }'
}
