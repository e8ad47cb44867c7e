cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES C CXX)
find_package(railyard 0.1 REQUIRED COMPONENTS cpu plan shmem tool)
find_package(rocshmem 3.3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(flags REQUIRED railyard-cpu railyard-shmem)

add_executable(host host.cpp)
target_link_libraries(host PRIVATE railyard::cpu)

add_executable(kernel)
railyard_kernel_sources(kernel cpu kernel.cpp)
target_link_libraries(kernel PRIVATE railyard::cpu)

add_executable(counters counters.cpp)
target_link_libraries(counters PRIVATE railyard::cpu)

add_executable(planner planner.cpp)
target_link_libraries(planner PRIVATE railyard::plan)
target_compile_definitions(planner PRIVATE SNAPSHOT="${PROJECT_SOURCE_DIR}/snapshot.json")

add_executable(openshmem openshmem.c)
target_link_libraries(openshmem PRIVATE railyard::shmem)

add_executable(rocshmem rocshmem.cpp)
target_link_libraries(rocshmem PRIVATE roc::rocshmem)

add_custom_target(version ALL COMMAND railyard::tool --version)
