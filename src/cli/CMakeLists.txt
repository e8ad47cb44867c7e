add_executable(railyard_tool
  affinity.cpp
  diff.cpp
  explain.cpp
  main.cpp
  plan.cpp
  run.cpp
  topo.cpp
  bench.cpp
)
target_link_libraries(railyard_tool PRIVATE
  CLI11::CLI11
  railyard_affinity
  railyard_base
  railyard_bootstrap
  railyard_loaded_plan
  railyard_machine_report
  railyard_bench_report
)
target_compile_definitions(railyard_tool PRIVATE RAILYARD_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to compile, and no work happens here.
if(RAILYARD_SANITIZE)
  target_compile_options(railyard_tool PRIVATE -O0 -fno-sanitize=all)
else()
  target_compile_options(railyard_tool PRIVATE -O1)
endif()
set_target_properties(railyard_tool PROPERTIES OUTPUT_NAME railyard UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
install(TARGETS railyard_tool)
