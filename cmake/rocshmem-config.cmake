# find_package(rocshmem) gives roc::rocshmem, which stands for one of Railyard's targets.
cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/../railyard/StandIn.cmake)
railyard_stand_in(rocSHMEM RAILYARD_ROCSHMEM_TARGET roc::rocshmem rocshmem::rocshmem)
