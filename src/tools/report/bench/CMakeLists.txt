railyard_module(bench_report
  SOURCES charts.cpp figures.cpp heat_map.cpp json.cpp links.cpp output.cpp plots.cpp text.cpp
  LINK railyard_machine_report nlohmann_json::nlohmann_json)
