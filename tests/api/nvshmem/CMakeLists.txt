add_executable(nvshmem_pe pe_test.cpp)
target_link_libraries(nvshmem_pe PRIVATE railyard::cpu GTest::gtest)
target_compile_options(nvshmem_pe PRIVATE -O0)

set(programs nvshmem_pe)
foreach(gpu IN LISTS RAILYARD_GPU_TARGETS)
  add_executable(nvshmem_client_${gpu})
  railyard_kernel_sources(nvshmem_client_${gpu} ${gpu} client.cpp)
  target_link_libraries(nvshmem_client_${gpu} PRIVATE railyard::${gpu})
  list(APPEND programs nvshmem_client_${gpu})
endforeach()
set_target_properties(${programs} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

railyard_test(nvshmem SLOW SOURCES jobs_test.cpp)
list(JOIN RAILYARD_GPU_TARGETS " " targets)
target_compile_definitions(nvshmem_test PRIVATE RAILYARD_GPU_TARGETS="${targets}"
  RAILYARD_TESTS_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}>)
list(TRANSFORM RAILYARD_GPU_TARGETS PREPEND fake_ OUTPUT_VARIABLE fakes)
add_dependencies(nvshmem_test railyard_tool ${programs} ${fakes})
