railyard_test(transport
  SOURCES dispatcher_test.cpp flush_test.cpp heap_atomics_test.cpp ordering_test.cpp out_of_band_test.cpp
    protocol_choice_test.cpp proxy_test.cpp queues_test.cpp rails_test.cpp ring_test.cpp simulated_rails.cpp
  LINK railyard_transport railyard_gpu_cpu SANITIZE)

if(RAILYARD_HAS_VERBS)
  target_sources(transport_test PRIVATE path_test.cpp queue_sizes_test.cpp)
  target_link_libraries(transport_test PRIVATE PkgConfig::verbs)

  railyard_test(costs SOURCES costs_test.cpp)
  add_dependencies(costs_test railyard-bench-proxy-cpu)
  target_compile_definitions(costs_test PRIVATE RAILYARD_IS_MEASURED_BUILD=$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>,$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>>)
endif()

if(RAILYARD_HAS_FABRIC)
  target_sources(transport_test PRIVATE fabric_test.cpp)
  target_include_directories(transport_test SYSTEM PRIVATE ${fabric_INCLUDE_DIRS})
endif()
