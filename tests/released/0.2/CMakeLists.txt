cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES C CXX)
find_package(railyard 0.2 REQUIRED COMPONENTS cpu)
find_package(NVSHMEM 3 REQUIRED)

add_executable(additions)
railyard_kernel_sources(additions cpu additions.cpp)
target_link_libraries(additions PRIVATE railyard::cpu)

add_executable(c_api c_api.c)
target_link_libraries(c_api PRIVATE railyard::cpu)

add_executable(nvshmem nvshmem.cpp)
target_link_libraries(nvshmem PRIVATE nvshmem::nvshmem_host nvshmem::nvshmem_device)
