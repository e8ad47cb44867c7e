railyard_module(topology
  SOURCES
    machine.cpp
  LINK railyard_base)
