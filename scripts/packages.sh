# shellcheck shell=bash disable=SC2034
# The Debian 12 packages that the scripts need, and the functions that install packages. Source this file.

build_packages=(
  g++ cmake ninja-build pkg-config dpkg-dev file
  libhwloc-dev libnuma-dev libibverbs-dev ibverbs-providers libfabric-dev libopenmpi-dev openmpi-bin
  libpugixml-dev nlohmann-json3-dev libcli11-dev libfmt-dev libboost-context-dev nettle-dev libpmix-dev
)

test_packages=(
  "${build_packages[@]}" ccache libgtest-dev libgmock-dev librapidcheck-dev
  hipcc libamdhip64-dev libhsa-runtime-dev rocm-device-libs clang-19 lld-19 clang-tools-19
  qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 ibverbs-utils perftest valgrind groff-base zsh fish
)

ci_packages=("${test_packages[@]}" git clang-22 lld-22 clang-format-19 clang-tidy-22 shellcheck linux-headers-amd64)

fuzz_packages=("${build_packages[@]}" ccache clang-19 libclang-rt-19-dev llvm-19)

rdma_core_package=rdma-core=65.0 # from conda-forge: Debian 12 has no provider for ionic

# From conda-forge too. Its Triton is the one whose headers scripts/gpu-toolchains takes, so it is fetched only once.
python_packages=(python=3.13 'pytorch=*=cpu*' triton=3.6 numpy pip nanobind scikit-build-core pytest ruff mypy)

# install_missing PACKAGE...
install_missing() {
  local name=${0##*/} package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "$name: this is not Debian, so it is up to you to install the likes of: $*" >&2
    return
  fi
  for package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "$name: installing these Debian packages with apt-get: ${missing[*]}" >&2
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "$name: that needs root, and there is no sudo; install them as root, then run $0 again" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends -o Dpkg::Use-Pty=0 "${missing[@]}" >&2
}

# conda_forge NAME PACKAGE...
# Prints a folder in the user's cache that holds these packages, which it installs first if they are not there.
conda_forge() {
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/railyard/$1 installer
  shift
  mkdir -p "${folder%/*}"
  (
    flock 9
    [[ -f $folder/.railyard-packages && $(<"$folder/.railyard-packages") == "$*" ]] && exit
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
      echo "${0##*/}: $* must come from conda-forge; install micromamba, mamba or conda first" >&2
      exit 1
    fi
    echo "${0##*/}: installing $* from conda-forge into $folder" >&2
    rm -rf "$folder"
    "$installer" create --quiet --yes --override-channels --channel conda-forge --prefix "$folder" "$@" >&2 &&
      echo "$*" >"$folder/.railyard-packages"
  ) 9>"$folder.lock" && echo "$folder"
}

# install_python_package ENVIRONMENT FOLDER [-DNAME=VALUE...], in the repository's root
# Its build folder lies as deep as build/, so with one CCACHE_BASEDIR and the same options, ccache has most of the files.
install_python_package() (
  options=(-DRAILYARD_WERROR=ON "${@:3}")
  folder=$(mktemp -d build-wheel.XXXXXX)
  trap 'rm -rf "$folder"' EXIT
  PATH=$1/bin:$PATH CC=${CC:-cc} CXX=${CXX:-c++} python -m pip install --quiet --no-index --no-build-isolation \
    --root-user-action=ignore --target "$2" -Cbuild-dir="$folder" "${options[@]/#-D/-Ccmake.define.}" . >&2
)
