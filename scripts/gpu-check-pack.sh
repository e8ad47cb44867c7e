# shellcheck shell=bash disable=SC2154
# The packing half of scripts/gpu-check, which sources it in the build folder.

shopt -s extglob

# ROCm's libraries must match the other machine's driver, so its own are used. NVIDIA's driver is never linked.
left_to_the_machine='/lib(amdhip64|hsa|amd_comgr|rocprofiler|drm|LLVM|clang)'
c_library='/(ld-linux.*|lib(c|m|dl|rt|pthread|util|resolv)\.so\.[0-9]+)$'

libraries_of() { ldd "$@" | sed -n 's/^\t\(.* => \)\{0,1\}\(\/.*\) (0x[0-9a-f]*)$/\2/p' | sort -u; }

# pack FOLDER PROGRAM...
pack() {
  local folder=$1 library fabric loaded_later=()
  shift
  mkdir -p "$folder"/{lib,libc}
  cp --parents "$@" "$folder"
  (cd "$root" && cp --parents scripts/gpu-check bench/peers/nvshmem.cu LICENSE "$folder")
  echo "$target" >"$folder/packed-target"
  getconf GNU_LIBC_VERSION >"$folder/libc/version"

  # ldd does not list libfabric or the verbs providers. The stubs of a newer C library must shadow an older one's.
  if fabric=$(pkg-config --variable=libdir libfabric); then loaded_later+=("$fabric/libfabric.so.1"); fi
  mapfile -t -O "${#loaded_later[@]}" loaded_later < <(
    compgen -G "$(pkg-config --variable=libdir libibverbs)/libibverbs/*.so"
    compgen -G "$(dirname "$(libraries_of "$1" | grep '/libc\.so')")/lib@(dl|rt|pthread|util).so.[0-9]"
  )
  while read -r library; do
    if [[ $library =~ $c_library ]]; then
      cp -L "$library" "$folder/libc"
    elif [[ ! $library =~ $left_to_the_machine ]]; then
      cp -L "$library" "$folder/lib"
    fi
  done < <(
    libraries_of "$@" "${loaded_later[@]}"
    printf '%s\n' "${loaded_later[@]}"
  )
}
