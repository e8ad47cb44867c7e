railyard_module(reference
  SOURCES completion.cpp manual_page.cpp settings_report.cpp
  LINK railyard_table nlohmann_json::nlohmann_json)
