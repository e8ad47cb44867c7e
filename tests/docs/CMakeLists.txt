if(NOT RAILYARD_SANITIZE)
  railyard_test(docs SLOW SOURCES commands_test.cpp page.cpp page_test.cpp session.cpp text_test.cpp)
  target_compile_definitions(docs_test PRIVATE RAILYARD_LIBDIR="${CMAKE_INSTALL_LIBDIR}"
    RAILYARD_TEST_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}> RAILYARD_TEST_MPI=$<BOOL:${RAILYARD_HAS_MPI}>)
endif()
