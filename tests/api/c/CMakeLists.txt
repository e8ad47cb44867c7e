# The one C program is linked for every target, and runs on the CPU target.
set(programs "")
foreach(target IN LISTS RAILYARD_TARGETS)
  add_executable(c_api_pe_${target} pe.c)
  target_link_libraries(c_api_pe_${target} PRIVATE railyard::${target})
  target_compile_options(c_api_pe_${target} PRIVATE -O0 -pedantic)
  list(APPEND programs c_api_pe_${target})
endforeach()
set_target_properties(${programs} PROPERTIES
  C_STANDARD 11 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

railyard_test(c_api SOURCES jobs_test.cpp)
target_compile_definitions(c_api_test PRIVATE RAILYARD_TESTS_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}>)
add_dependencies(c_api_test railyard_tool ${programs})
