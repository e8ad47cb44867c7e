add_library(railyard_test_support STATIC namespaces.cpp process.cpp)
target_include_directories(railyard_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(railyard_test_support PUBLIC railyard_base)
target_compile_definitions(railyard_test_support PRIVATE
  RAILYARD_SOURCE_DIR="${PROJECT_SOURCE_DIR}" RAILYARD_BINARY_DIR="${PROJECT_BINARY_DIR}")
