# shellcheck shell=bash disable=SC2034,SC2154
# What one thread executes from an 8-byte put to an mlx5 doorbell, beside NVSHMEM's IBGDA. It is counted in the code
# that nvcc makes for sm_90, so it needs no GPU. The thread finds room in the queue, waits for nobody, and rings.

rounds=1

PATH+=:${RAILYARD_GPU_TOOLCHAINS:-${XDG_CACHE_HOME:-$HOME/.cache}/railyard/gpu-toolchains}/bin
needs nvcc
command -v nvdisasm >/dev/null || skip "nvdisasm is not installed; run scripts/gpu-toolchains"
nvshmem_version=3.5.19
nvshmem=$(conda_forge nvshmem-headers --no-deps libnvshmem-dev=$nvshmem_version) ||
  skip "NVSHMEM's headers could not be installed from conda-forge"

# The load of `reserved` is skipped only by the first put after a flush, and at the end of a batch.
cat >ours.waypoints <<'END'
ATOM reserve_entries(
ST encode_into<Mlx5>(
MEMBAR publish(
LD load(&queue->reserved)
ST Mlx5::record(
MEMBAR ring_and_pass_on(
ST.*MMIO ring_doorbell(
END

# NVSHMEM's default: a reliable connection, which all blocks share. The path skips the look at the completion queue,
# which only the puts of the ring's first lap really skip.
cat >nvshmem.waypoints <<'END'
ST ibgda_get_rc(
ATOM.*GPU ibgda_reserve_wqe_slots(
ST ibgda_write_rdma_write_inl_wqe<
ATOM.*GPU ibgda_submit_requests<true>(
ST ibgda_update_dbr(
ST ibgda_ring_db(
END

# print_path ours|nvshmem NVCC_FLAG...
print_path() {
  nvcc -arch=sm_90 -DNDEBUG -lineinfo -cubin "${@:2}" -o "$1.cubin" "$root/bench/peers/doorbell_$1.cu" >&2
  nvdisasm --print-code --print-line-info-inline "$1.cubin" >"$1.s"
  awk -v kernel=put_word -f "$root/scripts/compare.d/shortest_path.awk" "$1.waypoints" "$1.s"
}

# NVSHMEM needs relocatable device code. We do not, but a program may want it.
our_flags=(-std=c++20 --expt-relaxed-constexpr -DRAILYARD_GPU_TARGET "-I$prefix/include")
print_path ours "${our_flags[@]}" >ours.path
print_path ours "${our_flags[@]}" -rdc=true >ours-rdc.path
print_path nvshmem -std=c++17 "-I$nvshmem/include" -rdc=true >nvshmem.path

# Each of these counts in the path on stdin. An instruction counts whatever its predicate.
instructions() { wc -l; }
atomics() { grep -Ec '(^| )(ATOM|REDG?\.)'; }
fences() { awk '/MEMBAR/ { count += NR != last + 1; last = NR } END { print count + 0 }'; } # one may be two MEMBARs
wide_fences() { grep -Ec 'MEMBAR[^ ]*\.(GPU|SYS)'; }

# count_both NAME COUNTER OUR_PATH TARGET
count_both() { echo "$1 $("$2" <"$3") $("$2" <nvshmem.path)@NVSHMEM-$nvshmem_version count $4"; }

round() {
  local fewer=1.01
  count_both instructions instructions ours.path $fewer
  count_both instructions-with-rdc instructions ours-rdc.path -
  count_both fences fences ours.path $fewer
  count_both fences-wider-than-a-block wide_fences ours.path $fewer
  count_both atomics atomics ours.path $fewer
  echo "note counted in the sm_90 code of nvcc $(nvcc --version | grep -Eom1 'V[0-9.]+' | tr -d V), not timed"
}
