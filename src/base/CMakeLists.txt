railyard_module(base
  SOURCES
    api_words.cpp
    backoff.cpp
    descriptor_limit.cpp
    fallbacks.cpp
    log.cpp
    path_type.cpp
    pe_ranges.cpp
    setting_help.cpp
    settings.cpp
    text.cpp
    threads.cpp
    timeline.cpp
    shared_library.cpp
  LINK fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
