if(NOT RAILYARD_SANITIZE)
  railyard_test(released SLOW SOURCES released_test.cpp LINK nlohmann_json::nlohmann_json)
  target_compile_definitions(released_test PRIVATE
    RAILYARD_BITCODE_CLANG="${RAILYARD_BITCODE_CLANG}"
    RAILYARD_LIBDIR="${CMAKE_INSTALL_LIBDIR}" RAILYARD_TEST_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}>)
endif()
