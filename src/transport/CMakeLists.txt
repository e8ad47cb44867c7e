railyard_module(transport
  SOURCES
    active_messages/active_messages.cpp
    active_messages/receive.cpp
    connection/connection.cpp
    connection/connection_manager.cpp
    connection/endpoint.cpp
    connection/probe.cpp
    connection/udp_out_of_band.cpp
    connection/wireup.cpp
    connection/wireup_retries.cpp
    protocol/completions.cpp
    protocol/dispatcher.cpp
    protocol/relays.cpp
    protocol/sender.cpp
    protocol/sender_order.cpp
    proxy/late_puts.cpp
    proxy/proxy.cpp
    proxy/proxy_threads.cpp
    proxy/queue.cpp
    proxy/ring_reader.cpp
    transport_set.cpp
  LINK railyard_base railyard_bootstrap railyard_memory railyard_plan)
target_compile_definitions(railyard_transport PUBLIC
  RAILYARD_TRANSPORT_VERBS=$<BOOL:${RAILYARD_HAS_VERBS}> RAILYARD_TRANSPORT_FABRIC=$<BOOL:${RAILYARD_HAS_FABRIC}>)

if(RAILYARD_HAS_VERBS)
  target_sources(railyard_transport PRIVATE
    verbs/device.cpp verbs/loopback.cpp verbs/nic.cpp verbs/nic_buffers.cpp verbs/nic_heap.cpp verbs/nic_queue.cpp
    verbs/pair_link.cpp verbs/pair_end.cpp verbs/path.cpp verbs/queue_pair.cpp verbs/queue_sizes.cpp
    verbs/receive_buffers.cpp
    doorbell/bnxt.cpp doorbell/doorbell_wireup.cpp doorbell/ionic.cpp doorbell/mlx5.cpp doorbell/provider_library.cpp
    doorbell/send_queues.cpp)
  target_link_libraries(railyard_transport PUBLIC PkgConfig::verbs PRIVATE ${CMAKE_DL_LIBS})
endif()

if(RAILYARD_HAS_FABRIC)
  target_sources(railyard_transport PRIVATE
    fabric/fi_endpoint.cpp fabric/fabric_link.cpp fabric/fabric_transport.cpp fabric/gpu_calls.cpp
    fabric/kallsyms_shortcut.cpp)
  target_include_directories(railyard_transport SYSTEM PRIVATE ${fabric_INCLUDE_DIRS})
endif()
