# find_package(NVSHMEM) gives nvshmem::nvshmem_host, nvshmem::nvshmem_device and nvshmem::nvshmem, which each stand for one
# of Railyard's targets, and NVSHMEM_INCLUDE_DIR and NVSHMEM_LIB_DIR.
cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/../railyard/StandIn.cmake)
railyard_stand_in(NVSHMEM RAILYARD_NVSHMEM_TARGET nvshmem::nvshmem_host nvshmem::nvshmem_device nvshmem::nvshmem)

get_target_property(NVSHMEM_INCLUDE_DIR railyard::${RAILYARD_NVSHMEM_TARGET} INTERFACE_INCLUDE_DIRECTORIES)
cmake_path(SET NVSHMEM_LIB_DIR NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)

# Projects also compile with NVSHMEM_INCLUDE_DIR alone, which carries no standard.
foreach(nvshmem_language CXX CUDA HIP)
  if(CMAKE_${nvshmem_language}_COMPILER_LOADED AND NOT CMAKE_${nvshmem_language}_STANDARD MATCHES "^2")
    set(CMAKE_${nvshmem_language}_STANDARD 20)
  endif()
endforeach()
