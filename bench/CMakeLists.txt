add_library(railyard_bench_suite OBJECT
  all_pes.cpp checks.cpp experts.cpp host_loops.cpp main.cpp pairs.cpp point.cpp runner.cpp)
target_link_libraries(railyard_bench_suite PUBLIC railyard_bench_report)

foreach(target IN LISTS RAILYARD_TARGETS)
  set(program railyard-bench-${target})
  add_executable(${program})
  railyard_kernel_sources(${program} ${target} kernels.cpp)
  target_link_libraries(${program} PRIVATE railyard_bench_suite railyard::${target})
  install(TARGETS ${program})
endforeach()

add_executable(railyard-bench-planner planner.cpp)
target_link_libraries(railyard-bench-planner PRIVATE railyard_plan)

if(RAILYARD_HAS_VERBS)
  add_subdirectory(transport)
endif()
