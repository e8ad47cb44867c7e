# It lies beside the MPI plugin, as the runtime library does.
add_executable(bootstrap_pe pe.cpp)
target_link_libraries(bootstrap_pe PRIVATE railyard_bootstrap)
target_compile_options(bootstrap_pe PRIVATE -O0)
set_target_properties(bootstrap_pe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

railyard_test(bootstrap SOURCES sockets_test.cpp LINK railyard_bootstrap LABELS sanitize)

railyard_test(launcher SOURCES launcher_test.cpp)
add_dependencies(launcher_test bootstrap_pe railyard_tool)

if(RAILYARD_HAS_MPI)
  add_executable(bootstrap_mpi_pe mpi_pe.cpp)
  target_link_libraries(bootstrap_mpi_pe PRIVATE railyard_bootstrap MPI::MPI_CXX)
  target_compile_options(bootstrap_mpi_pe PRIVATE -O0)
  set_target_properties(bootstrap_mpi_pe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  railyard_test(bootstrap_mpi SOURCES mpi_test.cpp)
  add_dependencies(bootstrap_mpi_test bootstrap_pe bootstrap_mpi_pe railyard_tool)
endif()
