railyard_module(topology
  SOURCES
    discover.cpp
    hwloc_links.cpp
    hwloc_load.cpp
    hwloc_read.cpp
    hwloc_topology.cpp
    hwloc_tree.cpp
    json_field.cpp
    live_nics.cpp
    machine.cpp
    machine_file.cpp
    names.cpp
    nccl_read.cpp
    normalise.cpp
    overlay.cpp
    snapshot_read.cpp
    snapshot_write.cpp
    sysfs.cpp
    xml_file.cpp
  LINK railyard_base PkgConfig::hwloc PkgConfig::numa pugixml::pugixml nlohmann_json::nlohmann_json)

if(RAILYARD_HAS_VERBS)
  target_sources(railyard_topology PRIVATE live_verbs.cpp)
  target_link_libraries(railyard_topology PRIVATE PkgConfig::verbs)
else()
  target_sources(railyard_topology PRIVATE live_no_verbs.cpp)
endif()
