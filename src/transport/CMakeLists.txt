railyard_module(transport
  SOURCES completions.cpp dispatcher.cpp messenger.cpp messenger_target.cpp proxy.cpp ring_reader.cpp
  LINK railyard_base railyard_memory)
target_compile_definitions(railyard_transport PUBLIC
  RAILYARD_TRANSPORT_VERBS=$<BOOL:${RAILYARD_HAS_VERBS}> RAILYARD_TRANSPORT_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}>)

if(RAILYARD_HAS_VERBS)
  target_sources(railyard_transport PRIVATE
    verbs/adapter.cpp verbs/device.cpp verbs/link.cpp verbs/loopback.cpp verbs/queue_pair.cpp verbs/verbs_transport.cpp)
  target_link_libraries(railyard_transport PRIVATE PkgConfig::verbs)
endif()

if(RAILYARD_HAS_FABRIC)
  target_sources(railyard_transport PRIVATE fabric/endpoint.cpp fabric/fabric_transport.cpp)
  target_include_directories(railyard_transport SYSTEM PRIVATE ${fabric_INCLUDE_DIRS})
endif()
