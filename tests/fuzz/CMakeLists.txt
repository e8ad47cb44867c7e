# scripts/fuzz builds the same harnesses with libFuzzer. Its entry points are here only to keep them compiling.
railyard_test(fuzz
  SOURCES harness.cpp libfuzzer.cpp messages.cpp seeded_test.cpp topology_files.cpp traces.cpp variables.cpp
  LINK railyard_topology railyard_trace_report railyard_transport
  SANITIZE ONE_THREAD)

# A sanitizer's shadow memory would break the cap.
if(NOT RAILYARD_SANITIZE)
  railyard_test(limits SOURCES limits_test.cpp)
  add_dependencies(limits_test railyard_tool)
endif()
