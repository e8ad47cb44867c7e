add_subdirectory(machine)
railyard_module(table SOURCES table.cpp LINK railyard_base)
add_subdirectory(plan)
railyard_module(bench_report SOURCES bench_report.cpp LINK railyard_table nlohmann_json::nlohmann_json)
