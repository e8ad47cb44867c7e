cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES CXX)
find_package(railyard 0.2 REQUIRED COMPONENTS cpu)

add_executable(additions)
railyard_kernel_sources(additions cpu additions.cpp)
target_link_libraries(additions PRIVATE railyard::cpu)
