railyard_test(bench_checks SOURCES bench_checks_test.cpp ${PROJECT_SOURCE_DIR}/bench/checks.cpp LINK railyard::cpu)
target_include_directories(bench_checks_test PRIVATE ${PROJECT_SOURCE_DIR})

railyard_test(bench SLOW SOURCES ../tools/report/bench_test.cpp bench_test.cpp LINK railyard_bench_report)
target_include_directories(bench_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(bench_test PRIVATE RAILYARD_TEST_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}>)
add_dependencies(bench_test railyard_tool railyard-bench-cpu)

if(RAILYARD_BUILD_EXAMPLES)
  railyard_test(examples SLOW SOURCES examples_test.cpp)
  add_dependencies(examples_test railyard_tool ring ping_pong jacobi moe)
  target_compile_definitions(examples_test PRIVATE
    RAILYARD_TEST_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}> RAILYARD_TEST_MPI=$<BOOL:${RAILYARD_HAS_MPI}>)
endif()

if(NOT RAILYARD_SANITIZE)
  railyard_test(install SLOW SOURCES install_surface_test.cpp install_test.cpp)
  list(JOIN RAILYARD_TARGETS " " targets)
  target_compile_definitions(install_test PRIVATE RAILYARD_TARGETS="${targets}"
    RAILYARD_LIBDIR="${CMAKE_INSTALL_LIBDIR}" RAILYARD_TEST_MPI=$<BOOL:${RAILYARD_HAS_MPI}>
    RAILYARD_TEST_PMIX=$<BOOL:${RAILYARD_HAS_PMIX}>)
endif()
