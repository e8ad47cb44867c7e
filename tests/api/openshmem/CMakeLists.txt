add_executable(openshmem_pe pe_test.cpp from_c.c)
target_link_libraries(openshmem_pe PRIVATE railyard::shmem GTest::gtest)
target_compile_options(openshmem_pe PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)

# Strict C99 at a fixed address, where the other is C11 and position-independent.
add_executable(openshmem_scenario scenario.c)
target_link_libraries(openshmem_scenario PRIVATE railyard::shmem)
target_compile_options(openshmem_scenario PRIVATE -pedantic)
target_link_options(openshmem_scenario PRIVATE -no-pie)
set_target_properties(openshmem_scenario PROPERTIES C_STANDARD 99)

foreach(program openshmem_compares openshmem_compares_beside_mpi)
  add_executable(${program} compares.c)
  target_link_libraries(${program} PRIVATE railyard::shmem)
endforeach()
target_include_directories(openshmem_compares_beside_mpi BEFORE PRIVATE ${MPI_CXX_INCLUDE_DIRS})

set(programs openshmem_pe openshmem_scenario openshmem_compares openshmem_compares_beside_mpi)
set_target_properties(${programs} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

railyard_test(openshmem SOURCES jobs_test.cpp)
target_compile_definitions(openshmem_test PRIVATE RAILYARD_TESTS_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}>)
add_dependencies(openshmem_test railyard_tool ${programs})
