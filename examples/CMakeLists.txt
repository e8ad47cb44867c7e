# Builds as part of Railyard, or by itself against an installed one.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET railyard::cpu)
  project(railyard_examples LANGUAGES CXX)
  find_package(railyard REQUIRED)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# One source gives ring, ring-hip and ring-cuda.
foreach(example ring ping_pong jacobi moe)
  foreach(target IN LISTS RAILYARD_TARGETS)
    string(REPLACE -cpu "" program ${example}-${target})
    add_executable(${program})
    railyard_kernel_sources(${program} ${target} ${example}.cpp)
    target_link_libraries(${program} PRIVATE railyard::${target})
  endforeach()
endforeach()
