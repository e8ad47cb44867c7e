# shellcheck shell=bash disable=SC2154
# The two Open MPIs that rows compare with: the system's, and version 5 from conda-forge or from the prefix in OPENMPI5.
# Neither is faster at everything, so each program is built and run on both.

open_mpis=()
declare -A open_mpi_names

# Open MPI 5 takes loopback only where that is the one interface.
alone_on_loopback() {
  local as_root=()
  ((EUID == 0)) || as_root=(--map-root-user)
  unshare --net "${as_root[@]}" sh -c 'ip link set lo up && exec "$@"' - "$@"
}

# add_open_mpi KEY OSHRUN
add_open_mpi() {
  open_mpis+=("$1")
  open_mpi_names[$1]=OpenMPI-$("$2" --version | grep -Eom1 '[0-9]+\.[0-9]+' | head -n1)
}

find_open_mpis() {
  ((${#open_mpis[@]} == 0)) || return 0
  local without="note Open MPI 5 is left out, so the leads may be too high:"
  needs oshcc oshrun mpicc
  add_open_mpi system oshrun
  if ! alone_on_loopback true; then
    echo "$without it needs unshare, ip and the right to make a network namespace"
  elif ! newer=${OPENMPI5:-$(conda_forge openmpi5 openmpi=5 ucx=1.22)}; then
    echo "$without install micromamba, or set OPENMPI5 to a prefix that holds it"
  elif [[ -x $newer/bin/oshrun ]]; then
    add_open_mpi newer "$newer/bin/oshrun"
  else
    echo "compare: $newer has no bin/oshrun; set OPENMPI5 to a prefix that holds Open MPI 5 with UCX" >&2
    return 1
  fi
}

# build_open_mpi oshcc|mpicc PROGRAM FILE...: builds PROGRAM-system, and PROGRAM-newer if it can be run.
build_open_mpi() {
  find_open_mpis
  build_with "$1" "$2-system" "${@:3}"
  [[ ! -v open_mpi_names[newer] ]] || OMPI_CC=cc OSHMEM_CC=cc build_with "$newer/bin/$1" "$2-newer" "${@:3}"
}

# on_open_mpi direct|tcp PES PROGRAM [ARGUMENT...], on the Open MPI that $open_mpi names. Its oshrun is its mpirun.
on_open_mpi() {
  local job=(--allow-run-as-root -x UCX_NET_DEVICES=lo --mca btl_tcp_if_include lo)
  if [[ $1 == direct ]]; then
    job+=(-x 'UCX_TLS=sm,self')
  else
    job+=(-x 'UCX_TLS=tcp,self' --mca btl 'tcp,self')
  fi
  job+=(-np "$2" "$3-$open_mpi" "${@:4}")
  if [[ $open_mpi == newer ]]; then
    alone_on_loopback timeout 120 "$newer/bin/oshrun" --map-by :OVERSUBSCRIBE -x SHMEM_SYMMETRIC_SIZE=1G \
      "${job[@]}" </dev/null
  else
    # With its memory patcher, OpenSHMEM 4.1 crashes at the end of a job.
    timeout 120 oshrun --oversubscribe --mca memory ^patcher --mca oob_tcp_if_include lo \
      -x SHMEM_SYMMETRIC_HEAP_SIZE=1G "${job[@]}" </dev/null
  fi
}

# measure_open_mpis SIDE COMMAND...: as measure, once for each Open MPI. The command is to call on_open_mpi.
measure_open_mpis() {
  local open_mpi
  peers_of[$1]=
  for open_mpi in "${open_mpis[@]}"; do
    measure "$1@${open_mpi_names[$open_mpi]}" "${@:2}"
    peers_of[$1]+=" @${open_mpi_names[$open_mpi]}"
  done
}

build_collectives() {
  build_ours ours collectives.c batches.c shmem_job.c
  build_open_mpi oshcc oshmem collectives.c batches.c shmem_job.c
  build_open_mpi mpicc mpi collectives.c batches.c mpi_job.c
}

# compare_collectives direct|tcp: one round of those programs, on 2 PEs.
compare_collectives() {
  local name peer
  measure ours on_railyard "$1" 2 ./ours
  for peer in oshmem mpi; do measure_open_mpis "$peer" on_open_mpi "$1" 2 "./$peer"; done
  for name in "${names[@]}"; do
    [[ $name != bare-* ]] || continue
    for peer in oshmem mpi; do versus "$name" 1 "$peer" "$name:$peer"; done
  done
}
