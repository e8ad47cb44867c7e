railyard_module(topology
  SOURCES
    amd_gpus.cpp
    condition.cpp
    discover.cpp
    hwloc_links.cpp
    hwloc_load.cpp
    hwloc_read.cpp
    hwloc_topology.cpp
    hwloc_tree.cpp
    inspect.cpp
    json_field.cpp
    kfd.cpp
    live_nics.cpp
    machine.cpp
    machine_file.cpp
    names.cpp
    nccl_read.cpp
    nccl_write.cpp
    normalise.cpp
    open_fault.cpp
    overlay.cpp
    pcie_tree.cpp
    snapshot_read.cpp
    snapshot_write.cpp
    sysfs.cpp
    xml_file.cpp
  LINK railyard_base PkgConfig::hwloc PkgConfig::numa pugixml::pugixml nlohmann_json::nlohmann_json)

# Public, and called by nothing else, so the installed libraries take it as an object file.
add_library(railyard_affinity OBJECT affinity.cpp)
target_link_libraries(railyard_affinity PUBLIC railyard_topology)

if(RAILYARD_HAS_VERBS)
  target_sources(railyard_topology PRIVATE live_verbs.cpp)
  target_link_libraries(railyard_topology PRIVATE PkgConfig::verbs)
else()
  target_sources(railyard_topology PRIVATE live_no_verbs.cpp)
endif()

# Only their headers are needed: the libraries are loaded at run time.
if(RAILYARD_HAS_HSA)
  target_sources(railyard_topology PRIVATE hsa.cpp)
  target_include_directories(railyard_topology SYSTEM PRIVATE ${RAILYARD_HSA_INCLUDE_DIR})
  set_source_files_properties(amd_gpus.cpp PROPERTIES COMPILE_DEFINITIONS RAILYARD_HAS_HSA)
endif()
if(RAILYARD_HAS_NVML)
  target_sources(railyard_topology PRIVATE nvml.cpp)
  set_source_files_properties(nvml.cpp PROPERTIES COMPILE_OPTIONS "-isystem;${RAILYARD_NVML_INCLUDE_DIR}")
  set_source_files_properties(discover.cpp PROPERTIES COMPILE_DEFINITIONS RAILYARD_HAS_NVML)
endif()
