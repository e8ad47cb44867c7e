railyard_module(plan_report
  SOURCES
    collectives.cpp
    explanation.cpp
    export.cpp
    export_checks.cpp
    export_shell.cpp
    json.cpp
    labels.cpp
    path_dump.cpp
    text.cpp
  LINK railyard_plan railyard_table nlohmann_json::nlohmann_json)
