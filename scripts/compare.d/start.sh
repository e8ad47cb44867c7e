# shellcheck shell=bash
# From the launcher's start to its end, with the default settings, beside oshrun.

build_ours ours start.c
build_open_mpi oshcc peer start.c

# timed NAME COMMAND...
timed() {
  local began=${EPOCHREALTIME/./}
  "${@:2}" >&2 || return
  echo "$1 $((${EPOCHREALTIME/./} - began))e-3 ms"
}

round() {
  local pes
  for pes in 2 16; do
    measure ours timed "$pes-PEs" on_railyard direct "$pes" ./ours
    measure_open_mpis peer timed "$pes-PEs" on_open_mpi direct "$pes" ./peer
    versus "$pes-PEs" 10
  done
}
