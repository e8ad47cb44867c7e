# shellcheck shell=bash disable=SC2154
# The host's collectives over loopback TCP, beside Open MPI's OpenSHMEM and its MPI.

needs_two_cores
needs_tcp
build_collectives

round() { compare_collectives tcp; }
