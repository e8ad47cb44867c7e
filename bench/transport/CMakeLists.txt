add_library(railyard_bench_proxy OBJECT main.cpp sink_nic.cpp proxy_harness.cpp)
target_include_directories(railyard_bench_proxy PUBLIC ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(railyard_bench_proxy PUBLIC railyard_topology railyard_transport PkgConfig::verbs)

foreach(target IN LISTS RAILYARD_TARGETS)
  set(program railyard-bench-proxy-${target})
  add_executable(${program})
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/bench ${PROJECT_SOURCE_DIR}/include)
  railyard_kernel_sources(${program} ${target} producer.cpp)
  target_link_libraries(${program} PRIVATE railyard_bench_proxy railyard_gpu_${target})
endforeach()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64) # it counts instructions by that processor's trap flag
  add_executable(railyard-bench-peers many_peers.cpp peers.cpp)
  target_include_directories(railyard-bench-peers PRIVATE ${PROJECT_SOURCE_DIR}/bench)
  target_link_libraries(railyard-bench-peers PRIVATE railyard_topology railyard_transport PkgConfig::verbs)
endif()
