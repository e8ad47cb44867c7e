railyard_module(runtime
  SOURCES health.cpp host_path.cpp host_peers.cpp kernel_state.cpp eager_buffers.cpp network.cpp network_counters.cpp placement.cpp
    multicast.cpp registered_buffers.cpp relay_layout.cpp route_table.cpp runtime.cpp symmetric_buffers.cpp
    symmetric_heap.cpp team_levels.cpp teams.cpp transports.cpp
    diagnosis/allocation_names.cpp diagnosis/call_site.cpp diagnosis/census.cpp diagnosis/diagnosis.cpp
    diagnosis/side_channel.cpp diagnosis/trace.cpp diagnosis/trace_events.cpp diagnosis/trace_file.cpp
    diagnosis/wait_report.cpp diagnosis/wait_text.cpp diagnosis/waiters.cpp
  LINK railyard_bootstrap railyard_memory railyard_plan railyard_topology railyard_transport)
if(RAILYARD_HAS_VERBS)
  target_sources(railyard_runtime PRIVATE doorbells.cpp)
else()
  target_sources(railyard_runtime PRIVATE doorbells_no_verbs.cpp)
endif()
set_property(SOURCE placement.cpp PROPERTY COMPILE_DEFINITIONS RAILYARD_VERSION="${PROJECT_VERSION}")
