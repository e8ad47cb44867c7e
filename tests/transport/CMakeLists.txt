railyard_test(transport SOURCES dispatcher_test.cpp mail_test.cpp rails_test.cpp ring_test.cpp simulated_rails.cpp
  LINK railyard_transport railyard_gpu_cpu LABELS sanitize)

if(RAILYARD_HAS_VERBS)
  target_sources(transport_test PRIVATE path_test.cpp)
  target_link_libraries(transport_test PRIVATE PkgConfig::verbs)
endif()

if(RAILYARD_HAS_FABRIC)
  target_sources(transport_test PRIVATE fabric_test.cpp)
endif()
