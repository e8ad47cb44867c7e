railyard_module(base
  SOURCES
    log.cpp
    shared_library.cpp
  LINK fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
