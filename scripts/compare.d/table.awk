# Turns the lines of all rows and rounds, each with its row in front, into the table of scripts/compare.

function lead(key, of, over) {
  if (unit[key] ~ /\//) return of / over
  return of == 0 ? 1e9 : over / of
}

function keep_best(key, side, value) {
  if ((key, side) in best && lead(key, value, best[key, side]) <= 1) return 0
  best[key, side] = value
  return 1
}

function figure(value) { return sprintf(value < 1000 ? "%.3g" : "%.0f", value) }

function verdict(key) {
  if (target[key] == "-") return ""
  if (lead(key, best[key, "ours"], best[key, "peer"]) >= target[key]) return "holds"
  if ((key, "floor") in best && lead(key, best[key, "floor"], best[key, "peer"]) < target[key] &&
      lead(key, best[key, "floor"], best[key, "ours"]) <= 1.15) return "at the floor"
  failed = 1
  return "MISSED"
}

$2 == "note" || $2 == "skipped" || $2 == "FAILED" {
  if ($2 == "FAILED") failed = 1
  if (!($0 in notes)) order[++count] = $0
  notes[$0]
  next
}

{
  key = $1 " " $2
  if (!(key in unit)) order[++count] = key
  unit[key] = $5
  target[key] = $6
  keep_best(key, "ours", $3)
  split($4, peer, "@")
  if (keep_best(key, "peer", peer[1])) who[key] = peer[2]
  if (NF > 6) keep_best(key, "floor", $7)
}

END {
  layout = "%-12s %-30s %8s %8s %8s  %-12s %7s %6s  %-12s %s\n"
  printf layout, "row", "measure", "ours", "peer", "floor", "unit", "lead", "target", "best peer", "result"
  for (i = 1; i <= count; ++i) {
    key = order[i]
    split(key, words)
    if (key in notes) {
      printf "%-12s %s: %s\n", words[1], words[2], substr(key, length(words[1] words[2]) + 3)
      continue
    }
    printf layout, words[1], words[2], figure(best[key, "ours"]), figure(best[key, "peer"]),
      ((key, "floor") in best ? figure(best[key, "floor"]) : ""), unit[key],
      sprintf("%.2f", lead(key, best[key, "ours"], best[key, "peer"])), target[key], who[key], verdict(key)
  }
  exit failed
}
