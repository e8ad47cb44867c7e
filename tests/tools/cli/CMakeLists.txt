railyard_test(topo SOURCES topo_test.cpp LINK pugixml::pugixml)
add_dependencies(topo_test railyard_tool)

railyard_test(plan_command SOURCES export_test.cpp plan_test.cpp LINK railyard::plan nlohmann_json::nlohmann_json)
add_dependencies(plan_command_test railyard_tool)

railyard_test(reference SOURCES reference_test.cpp LINK nlohmann_json::nlohmann_json)
add_dependencies(reference_test railyard_reference_files)

railyard_test(layers SOURCES ../layers_test.cpp)
