railyard_module(trace_report
  SOURCES reader.cpp summary.cpp tables.cpp
  LINK railyard_table nlohmann_json::nlohmann_json)
