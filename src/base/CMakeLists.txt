railyard_module(base
  SOURCES
    log.cpp
    path_type.cpp
    settings.cpp
    text.cpp
    shared_library.cpp
  LINK fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
