include(FeatureSummary)

# Sets RAILYARD_HAS_<feature> from RAILYARD_WITH_<feature> and the variable named by `found`.
function(railyard_feature feature found what remedy)
  string(TOUPPER "${RAILYARD_WITH_${feature}}" wanted)
  set(on OFF)
  if(NOT wanted)
    string(APPEND what " (RAILYARD_WITH_${feature} is off)")
  elseif(${found})
    set(on ON)
  elseif(wanted STREQUAL AUTO)
    string(APPEND what " (not found: ${remedy})")
  else()
    message(FATAL_ERROR "RAILYARD_WITH_${feature} is on, but it was not found: ${remedy}")
  endif()
  set(RAILYARD_HAS_${feature} ${on} CACHE INTERNAL "")
  # The summary drops a feature that shares its name with a quietly found package.
  add_feature_info(WITH_${feature} RAILYARD_HAS_${feature} "${what}")
endfunction()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS context)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(numa REQUIRED IMPORTED_TARGET numa)
pkg_check_modules(nettle REQUIRED IMPORTED_TARGET nettle>=3.3)

pkg_check_modules(verbs IMPORTED_TARGET libibverbs)
railyard_feature(VERBS verbs_FOUND "InfiniBand and RoCE" "install libibverbs-dev")

pkg_check_modules(fabric libfabric>=1.11)
railyard_feature(FABRIC fabric_FOUND "TCP through libfabric" "install libfabric-dev")

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
railyard_feature(MPI MPI_CXX_FOUND "start under mpirun" "install libopenmpi-dev")

pkg_check_modules(pmix IMPORTED_TARGET pmix>=3)
railyard_feature(PMIX pmix_FOUND "start under srun --mpi=pmix" "install libpmix-dev")
