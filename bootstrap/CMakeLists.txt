railyard_module(bootstrap
  SOURCES
    bootstrap.cpp
    cluster.cpp
    launcher/launcher.cpp
    launcher/processes.cpp
    launcher/supervisor.cpp
    mpi/mpi_bootstrap.cpp
    socket/address.cpp
    socket/connector.cpp
    socket/control_connection.cpp
    socket/exchange.cpp
    socket/handshake.cpp
    socket/join_info.cpp
    socket/listener.cpp
    socket/rendezvous.cpp
    socket/root_server.cpp
    socket/socket.cpp
    socket/socket_bootstrap.cpp
    socket/wire.cpp
  LINK railyard_base PkgConfig::nettle)

set(plugin librailyard-mpi-${PROJECT_VERSION})
set_source_files_properties(mpi/mpi_bootstrap.cpp PROPERTIES COMPILE_DEFINITIONS RAILYARD_MPI_PLUGIN="${plugin}.so")

# Loaded only under mpirun, from the folder of the runtime library.
if(RAILYARD_HAS_MPI)
  add_library(railyard_mpi_plugin MODULE mpi/mpi_plugin.cpp)
  target_link_libraries(railyard_mpi_plugin PRIVATE railyard_base MPI::MPI_CXX)
  set_target_properties(railyard_mpi_plugin PROPERTIES PREFIX "" OUTPUT_NAME ${plugin})
  railyard_limit_exports(railyard_mpi_plugin)
  add_dependencies(railyard_bootstrap railyard_mpi_plugin)
  install(TARGETS railyard_mpi_plugin LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
