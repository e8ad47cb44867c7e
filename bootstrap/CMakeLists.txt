railyard_module(bootstrap
  SOURCES
    socket/address.cpp
    bootstrap.cpp
    socket/call.cpp
    cluster.cpp
    socket/exchange.cpp
    socket/handshake.cpp
    socket/hosting.cpp
    launcher/launcher.cpp
    socket/control_connection.cpp
    socket/listener.cpp
    mpi/mpi_bootstrap.cpp
    launcher/processes.cpp
    socket/rendezvous.cpp
    socket/socket.cpp
    socket/socket_bootstrap.cpp
    launcher/supervisor.cpp
    socket/ticket.cpp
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
