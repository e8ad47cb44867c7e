# The PEs' own tests use the host API alone, so one build of them serves every target.
add_library(runtime_pe_tests OBJECT
  pe/atomic_test.cpp pe/main.cpp pe/ordering_test.cpp pe/random_test.cpp pe/reduction_test.cpp pe/refusal_test.cpp
  pe/registered_test.cpp pe/team_test.cpp pe/transfer_test.cpp pe/large_test.cpp pe/symmetric_buffer_test.cpp)
add_library(runtime_scenario OBJECT scenario.cpp)
target_link_libraries(runtime_pe_tests PUBLIC GTest::gmock ${CMAKE_DL_LIBS})
foreach(objects runtime_pe_tests runtime_scenario)
  target_include_directories(${objects} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${objects} PRIVATE -O0)
endforeach()

foreach(gpu cpu ${RAILYARD_GPU_TARGETS})
  add_library(runtime_kernels_${gpu} STATIC)
  railyard_kernel_sources(runtime_kernels_${gpu} ${gpu} pe/kernels.cpp pe/order_kernels.cpp pe/team_kernels.cpp)
  target_include_directories(runtime_kernels_${gpu} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(runtime_kernels_${gpu} PUBLIC railyard::${gpu})

  add_executable(runtime_pe_${gpu})
  target_link_libraries(runtime_pe_${gpu} PRIVATE runtime_pe_tests runtime_kernels_${gpu})
  add_executable(runtime_scenario_${gpu})
  target_link_libraries(runtime_scenario_${gpu} PRIVATE runtime_scenario runtime_kernels_${gpu})
  set_target_properties(runtime_pe_${gpu} runtime_scenario_${gpu} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

foreach(program queues_pe traffic_pe)
  add_executable(runtime_${program} ${program}.cpp)
  target_include_directories(runtime_${program} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(runtime_${program} PRIVATE railyard::cpu)
  set_target_properties(runtime_${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

add_executable(runtime_misuse_pe misuse_pe.cpp)
target_compile_options(runtime_misuse_pe PRIVATE -O0)
target_include_directories(runtime_misuse_pe PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(runtime_misuse_pe PRIVATE runtime_kernels_cpu ${CMAKE_DL_LIBS})
set_target_properties(runtime_misuse_pe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

railyard_test(runtime SOURCES failure_test.cpp misuse_test.cpp network_test.cpp relays_test.cpp routes_test.cpp SANITIZE)
target_compile_definitions(runtime_test PRIVATE
  RAILYARD_TESTS_MPI=$<BOOL:${RAILYARD_HAS_MPI}> RAILYARD_TESTS_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}>)
add_dependencies(runtime_test railyard_tool runtime_misuse_pe runtime_pe_cpu runtime_scenario_cpu runtime_queues_pe runtime_traffic_pe)

add_subdirectory(diagnosis)

railyard_test(chaos SLOW SOAK SOURCES chaos_test.cpp)
target_compile_definitions(chaos_test PRIVATE
  RAILYARD_TESTS_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}> RAILYARD_TESTS_EXAMPLES=$<BOOL:${RAILYARD_BUILD_EXAMPLES}>)
add_dependencies(chaos_test railyard_tool runtime_pe_cpu runtime_scenario_cpu rocshmem_pe)
if(RAILYARD_BUILD_EXAMPLES)
  add_dependencies(chaos_test ring ping_pong jacobi moe)
endif()

if(RAILYARD_HAS_VERBS)
  add_executable(runtime_placement_pe placement_pe.cpp)
  target_link_libraries(runtime_placement_pe PRIVATE railyard::cpu railyard_memory)
  set_target_properties(runtime_placement_pe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

  railyard_test(verbs SOURCES verbs_test.cpp IN_VM)
  add_dependencies(verbs_test railyard_tool runtime_pe_cpu runtime_scenario_cpu runtime_placement_pe)

  railyard_test(soft_roce_rails SOURCES soft_roce_rails_test.cpp IN_VM NICS 4)
  add_dependencies(soft_roce_rails_test railyard_tool runtime_traffic_pe)
endif()

if(TARGET nic_sim)
  foreach(nic modest_nic mute_nic queueless_nic)
    add_library(runtime_${nic} MODULE ${nic}.cpp)
    target_link_libraries(runtime_${nic} PRIVATE PkgConfig::verbs ${CMAKE_DL_LIBS})
    set_target_properties(runtime_${nic} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  endforeach()

  railyard_test(nic_families SLOW SOURCES nic_families_test.cpp)
  target_sources(nic_families_test PRIVATE collectives_test.cpp)
  add_dependencies(nic_families_test openshmem_pe rocshmem_pe railyard-bench-peers)
  railyard_test(rails SLOW SOAK SOURCES rails_test.cpp rail_faults_test.cpp relayed_rails_test.cpp)
  add_dependencies(rails_test runtime_modest_nic runtime_mute_nic runtime_queueless_nic runtime_scenario_cpu
    runtime_traffic_pe)
  foreach(test nic_families_test rails_test)
    add_dependencies(${test} nic_sim railyard_tool runtime_pe_cpu)
    target_compile_definitions(${test} PRIVATE RAILYARD_TESTS_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}>
      RAILYARD_TESTS_NEED_CONDA=$<BOOL:${RAILYARD_REQUIRE_GPU_TOOLCHAINS}>)
  endforeach()
endif()

if(RAILYARD_HAS_VERBS AND RAILYARD_GPU_TARGETS)
  target_sources(verbs_test PRIVATE ../gpu/vendor/gpudirect_test.cpp)
  foreach(gpu IN LISTS RAILYARD_GPU_TARGETS)
    string(TOUPPER ${gpu} vendor)
    set_property(SOURCE ../gpu/vendor/gpudirect_test.cpp APPEND PROPERTY COMPILE_DEFINITIONS RAILYARD_HAS_${vendor})
    add_dependencies(verbs_test simulated_${gpu})
  endforeach()
endif()
