railyard_module(bootstrap
  SOURCES
    bootstrap.cpp
    cluster.cpp
    launcher/launcher.cpp
    launcher/processes.cpp
    launcher/supervisor.cpp
    mpi/mpi_bootstrap.cpp
    plugin.cpp
    pmix/pmix_bootstrap.cpp
    socket/address.cpp
    socket/connector.cpp
    socket/control_connection.cpp
    socket/exchange.cpp
    socket/handshake.cpp
    socket/join_info.cpp
    socket/listener.cpp
    socket/operator_socket.cpp
    socket/rendezvous.cpp
    socket/root_choice.cpp
    socket/root_server.cpp
    socket/socket.cpp
    socket/socket_bootstrap.cpp
    socket/wire.cpp
  LINK railyard_base PkgConfig::nettle)

set_source_files_properties(plugin.cpp PROPERTIES COMPILE_DEFINITIONS RAILYARD_PLUGIN_VERSION="${PROJECT_VERSION}")

# Loaded only under a launcher that needs it, from the folder of the runtime library.
function(railyard_bootstrap_plugin name library)
  set(target railyard_${name}_plugin)
  add_library(${target} MODULE ${name}/${name}_plugin.cpp)
  target_link_libraries(${target} PRIVATE railyard_base ${library})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME librailyard-${name}-${PROJECT_VERSION})
  railyard_limit_exports(${target})
  add_dependencies(railyard_bootstrap ${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

if(RAILYARD_HAS_MPI)
  railyard_bootstrap_plugin(mpi MPI::MPI_CXX)
endif()
if(RAILYARD_HAS_PMIX)
  railyard_bootstrap_plugin(pmix PkgConfig::pmix)
endif()
