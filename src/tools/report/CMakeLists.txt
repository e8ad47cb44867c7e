add_subdirectory(machine)
railyard_module(table SOURCES table.cpp LINK railyard_base)
add_subdirectory(plan)
add_subdirectory(bench)
add_subdirectory(reference)
add_subdirectory(trace)
railyard_module(doctor_report
  SOURCES doctor_json.cpp doctor_text.cpp
  LINK railyard_doctor railyard_table nlohmann_json::nlohmann_json)
