add_subdirectory(machine)
railyard_module(table SOURCES table.cpp LINK railyard_base)
add_subdirectory(plan)
