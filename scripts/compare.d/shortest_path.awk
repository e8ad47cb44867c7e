# Prints the instructions on the shortest path from a kernel's entry through some waypoints, in their order.
#
# usage: awk -v kernel=NAME -f shortest_path.awk WAYPOINTS LISTING
#   WAYPOINTS  lines of `PATTERN TEXT`: an instruction whose opcode starts with PATTERN, and which comes from a source
#              line that holds TEXT, or was inlined at one
#   LISTING    the output of nvdisasm --print-code --print-line-info-inline
#
# Any conditional branch may go either way, so the waypoints must rule out the paths that no thread can take.

function fail(why) {
  print "shortest_path: " FILENAME ": " why > "/dev/stderr"
  exit 1
}

function source_line(file, number,    line, count) {
  if (!(file in is_read)) {
    is_read[file]
    while ((getline line < file) > 0) source[file, ++count] = line
    close(file)
  }
  return source[file, number]
}

function is_waypoint(at, which) { return opcode[at] ~ "^" pattern[which] && index(origin[at], text[which]) }

# A step is an instruction, the number of waypoints passed with it, and the places that the open calls return to.
function add_step(from, at, returns,    passed) {
  if (!(at in opcode)) return
  passed = passed_at[from] + is_waypoint(at, passed_at[from] + 1)
  if ((at, passed, returns) in seen) return
  seen[at, passed, returns]
  place[++steps] = at
  passed_at[steps] = passed
  returns_at[steps] = returns
  before[steps] = from
  if (passed > most_passed) most_passed = passed
}

function add_jumps(from, returns,    words, i) {
  for (i = split(instruction[place[from]], words, /[ (),"]+/); i > 0; --i) {
    if (words[i] in label) add_step(from, label[words[i]], returns)
  }
}

function add_next_steps(from,    at, returns, back) {
  at = place[from]
  returns = returns_at[from]
  if (opcode[at] ~ /^(BRA|BRX|JMP)/) {
    add_jumps(from, returns)
  } else if (opcode[at] ~ /^CALL/) {
    if (!index(returns, " " (at + 1) " ")) add_jumps(from, " " (at + 1) " " returns) # recursion would never end
  } else if (opcode[at] ~ /^RET/) {
    if (split(returns, back)) add_step(from, back[1], substr(returns, length(back[1]) + 3))
  } else if (opcode[at] !~ /^EXIT/) {
    return add_step(from, at + 1, returns)
  }
  if (instruction[at] ~ /^@| !?U?P[0-9]|\.(DIV|CONV) /) add_step(from, at + 1, returns)
}

FILENAME == ARGV[1] {
  pattern[++waypoints] = $1
  text[waypoints] = substr($0, index($0, " ") + 1)
  next
}

# Each of these comments names one level of inlining. Together they hold until the next run of them.
$1 == "//##" {
  split($0, quoted, "\"")
  split(quoted[3], words)
  lines = (FNR == last_comment + 1 ? lines : "") "\n" source_line(quoted[2], words[3])
  last_comment = FNR
}

/^[^ \t]+:$/ { label[substr($1, 1, length($1) - 1)] = count + 1 }

$1 ~ /^\/\*[0-9a-f]+\*\/$/ {
  $1 = ""
  instruction[++count] = substr($0, 2)
  opcode[count] = $2 ~ /^@/ ? $3 : $2
  origin[count] = lines
}

END {
  if (!(kernel in label)) fail("there is no kernel " kernel)
  add_step(0, label[kernel], "")
  for (step = 1; step <= steps && passed_at[step] < waypoints; ++step) add_next_steps(step)
  missing = most_passed + 1
  if (step > steps) fail("no path leads on to waypoint " missing ", " pattern[missing] " at \"" text[missing] "\"")
  for (; step > 0; step = before[step]) path = instruction[place[step]] "\n" path
  printf "%s", path
}
