add_executable(diagnosis_pe pe.cpp)
target_link_libraries(diagnosis_pe PRIVATE railyard::cpu)
add_executable(diagnosis_shmem_pe shmem_pe.cpp)
target_link_libraries(diagnosis_shmem_pe PRIVATE railyard::shmem)
foreach(program diagnosis_pe diagnosis_shmem_pe)
  target_compile_options(${program} PRIVATE -O0 -g1) # a test finds lines with addr2line
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

railyard_test(diagnosis SOURCES deadlock_test.cpp summary_test.cpp trace_test.cpp LINK railyard_trace_report)
target_compile_definitions(diagnosis_test PRIVATE
  RAILYARD_TESTS_MPI=$<BOOL:${RAILYARD_HAS_MPI}> RAILYARD_TESTS_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}>
  RAILYARD_TESTS_PMIX=$<BOOL:${RAILYARD_HAS_PMIX}>)
add_dependencies(diagnosis_test railyard_tool diagnosis_pe diagnosis_shmem_pe)
