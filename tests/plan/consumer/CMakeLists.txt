# A user's project, which the install test builds against the installed package.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
find_package(railyard REQUIRED COMPONENTS plan)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE railyard::plan)
