# shellcheck shell=bash disable=SC2034,SC2154
# What the rows of scripts/compare share. A row is a file that prepares its programs and defines round(), which gives
# each side one turn and prints lines of
#
#   NAME OURS PEER[@WHO] UNIT TARGET [FLOOR]
#
# In a unit with a slash more is better, and in any other less. TARGET is the least lead, or "-" for none. FLOOR is the
# figure of the bare hardware. Where several peers give a line, the best counts. A line `note TEXT` is printed once.
# A row runs in an empty folder; $root is the repository and $prefix the installation.

rounds=5

# skip WHY: ends a row that this machine cannot run.
skip() {
  echo "skipped $*"
  exit
}

# needs PROGRAM...
needs() {
  local program
  for program; do command -v "$program" >/dev/null || skip "$program is not installed"; done
}

needs_two_cores() { (($(nproc) >= 2)) || skip "it needs two cores"; }

declare -A figures units peers_of
names=()

# measure SIDE COMMAND...: keeps the command's lines of `NAME VALUE UNIT`.
measure() {
  local side=$1 output name value unit
  output=$("${@:2}")
  while read -r name value unit; do
    [[ $value =~ ^[0-9][-+.e0-9]*$ && -n $unit ]] || continue
    [[ -v units[$name] ]] || names+=("$name")
    figures[$side/$name]=$value
    units[$name]=$unit
  done <<<"$output"
}

# versus NAME TARGET [PEER_SIDE [LABEL]]: a line for `ours` and each peer of the side. Our `bare-NAME` is its floor.
versus() {
  local side=${3:-peer} who
  for who in ${peers_of[$side]:-""}; do
    echo "${4:-$1} ${figures[ours/$1]} ${figures[$side$who/$1]}$who ${units[$1]} $2 ${figures[ours/bare-$1]:-}"
  done
}

# build_with COMPILER PROGRAM FILE... and build_ours PROGRAM FILE... take files of bench/peers.

build_with() {
  local files=("${@:3}")
  "$1" -O2 -std=gnu11 -Wall -Wextra -o "$2" "${files[@]/#/$root/bench/peers/}" "${build_flags[@]}"
}

build_ours() {
  local build_flags package
  needs cc pkg-config
  package=$(find "$prefix" -name railyard-shmem.pc -print -quit)
  # shellcheck disable=SC2162 # pkg-config escapes its spaces
  read -a build_flags <<<"$(PKG_CONFIG_PATH=${package%/*} pkg-config --cflags --libs railyard-shmem)"
  build_with cc "$@"
}

# on_railyard direct|tcp PES COMMAND... All traffic stays on loopback.
on_railyard() {
  local route=()
  [[ $1 == direct ]] || route=(RAILYARD_TRANSPORTS=fabric RAILYARD_IFACE=lo RAILYARD_LOG=error)
  timeout 120 env "${route[@]}" "$prefix/bin/railyard" run -n "${@:2}"
}

needs_tcp() {
  build_ours probe start.c
  on_railyard tcp 2 ./probe || skip "no job starts over TCP; this build may lack libfabric"
}
