# A project that knows only rocSHMEM.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
find_package(rocshmem 3.3 REQUIRED)
add_executable(moe ../../../../examples/moe.cpp)
target_link_libraries(moe PRIVATE roc::rocshmem)
