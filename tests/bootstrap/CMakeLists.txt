# It lies beside the plugins, as the runtime library does.
add_executable(bootstrap_pe pe.cpp)
target_link_libraries(bootstrap_pe PRIVATE railyard_bootstrap)
target_compile_options(bootstrap_pe PRIVATE -O0)
set_target_properties(bootstrap_pe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

railyard_test(bootstrap SOURCES drain_test.cpp parsing_test.cpp sockets_test.cpp LINK railyard_bootstrap SANITIZE)

railyard_test(launcher SOURCES launcher_test.cpp)
add_dependencies(launcher_test bootstrap_pe railyard_tool)

add_executable(id_job id_job.cpp)
target_link_libraries(id_job PRIVATE railyard::cpu)
target_compile_options(id_job PRIVATE -O0)
set_target_properties(id_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

railyard_test(machines SOURCES init_costs_test.cpp machines_test.cpp)
target_compile_definitions(machines_test PRIVATE
  RAILYARD_TEST_RING=$<AND:$<BOOL:${RAILYARD_HAS_FABRIC}>,$<TARGET_EXISTS:ring>>)
add_dependencies(machines_test bootstrap_pe id_job railyard_tool)
if(RAILYARD_BUILD_EXAMPLES)
  add_dependencies(machines_test ring)
endif()

if(RAILYARD_HAS_MPI)
  add_executable(bootstrap_mpi_pe mpi_pe.cpp)
  target_link_libraries(bootstrap_mpi_pe PRIVATE railyard_bootstrap MPI::MPI_CXX)
  target_compile_options(bootstrap_mpi_pe PRIVATE -O0)
  set_target_properties(bootstrap_mpi_pe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  railyard_test(bootstrap_mpi SOURCES mpi_test.cpp)
  target_compile_definitions(bootstrap_mpi_test PRIVATE RAILYARD_OTHER_MPI="$<TARGET_FILE:other_mpi>")
  add_dependencies(bootstrap_mpi_test bootstrap_pe bootstrap_mpi_pe other_mpi railyard_tool)
endif()

if(RAILYARD_HAS_PMIX)
  railyard_test(bootstrap_pmix SOURCES pmix_test.cpp)
  target_compile_definitions(bootstrap_pmix_test PRIVATE RAILYARD_TEST_MPI=$<BOOL:${RAILYARD_HAS_MPI}>)
  add_dependencies(bootstrap_pmix_test bootstrap_pe)
  if(RAILYARD_HAS_MPI)
    add_dependencies(bootstrap_pmix_test bootstrap_mpi_pe)
  endif()
endif()
