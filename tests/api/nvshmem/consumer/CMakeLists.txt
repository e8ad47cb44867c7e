# A project written for NVSHMEM, and for an older standard.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(NVSHMEM 3 REQUIRED)

add_library(kernels OBJECT ../client.cpp)
target_include_directories(kernels PRIVATE ${NVSHMEM_INCLUDE_DIR})
add_executable(client)
target_link_libraries(client PRIVATE kernels nvshmem::nvshmem_host nvshmem::nvshmem_device)
