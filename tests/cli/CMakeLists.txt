railyard_test(topo SOURCES topo_test.cpp LINK pugixml::pugixml)
add_dependencies(topo_test railyard_tool)
