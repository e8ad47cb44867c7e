# A user's project that builds Railyard as part of itself. scripts/release-check copies examples/ring.cpp beside it.
cmake_minimum_required(VERSION 3.25)
project(embedding LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(railyard GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(railyard)

add_custom_target(check COMMAND railyard::tool run -n 4 $<TARGET_FILE:ring-cpu>)
add_dependencies(check railyard_planner railyard_shmem)
foreach(target IN LISTS RAILYARD_TARGETS)
  add_executable(ring-${target})
  railyard_kernel_sources(ring-${target} ${target} ring.cpp)
  target_link_libraries(ring-${target} PRIVATE railyard::${target})
  add_dependencies(check ring-${target})
endforeach()
