add_executable(rocshmem_pe pe_test.cpp c_names_test.cpp ${PROJECT_SOURCE_DIR}/src/api/bitcode/calls.cpp)
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/api/bitcode/calls.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(rocshmem_pe PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(rocshmem_pe PRIVATE railyard::cpu GTest::gtest)

add_executable(rocshmem_scenario scenario.cpp)
target_link_libraries(rocshmem_scenario PRIVATE railyard::cpu $<$<BOOL:${RAILYARD_HAS_MPI}>:MPI::MPI_CXX>)

set(programs rocshmem_pe rocshmem_scenario)
foreach(program IN LISTS programs)
  target_compile_options(${program} PRIVATE -O0)
endforeach()
foreach(target IN LISTS RAILYARD_TARGETS)
  add_executable(rocshmem_client_${target})
  railyard_kernel_sources(rocshmem_client_${target} ${target} client_main.cpp client_names.cpp RDC)
  target_link_libraries(rocshmem_client_${target} PRIVATE railyard::${target})
  list(APPEND programs rocshmem_client_${target})
endforeach()
set_target_properties(${programs} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

railyard_test(rocshmem SOURCES jobs_test.cpp)
list(JOIN RAILYARD_TARGETS " " targets)
target_compile_definitions(rocshmem_test PRIVATE RAILYARD_TARGETS="${targets}"
  RAILYARD_TESTS_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}> RAILYARD_TESTS_MPI=$<BOOL:${RAILYARD_HAS_MPI}>)
list(TRANSFORM RAILYARD_GPU_TARGETS PREPEND fake_ OUTPUT_VARIABLE fakes)
add_dependencies(rocshmem_test railyard_tool ${programs} ${fakes})

railyard_test(hip_on_cpu SOURCES hip_test.cpp LINK railyard::cpu)
