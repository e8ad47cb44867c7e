railyard_module(loaded_plan SOURCES loaded_plan.cpp LINK railyard_plan_report railyard_topology)

add_library(railyard_planner SHARED planner.cpp)
target_include_directories(railyard_planner PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(railyard_planner PUBLIC cxx_std_17)
target_link_libraries(railyard_planner PRIVATE railyard_affinity railyard_loaded_plan railyard_machine_report)
target_link_options(railyard_planner PRIVATE LINKER:--exclude-libs,ALL)
railyard_publish(railyard_planner plan)
