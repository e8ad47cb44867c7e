railyard_module(topology
  SOURCES
    discover/amd_gpus.cpp
    formats/amd_smi.cpp
    model/coherent_gpus.cpp
    model/condition.cpp
    discover/discover.cpp
    formats/distance_matrix.cpp
    formats/gpu_partitions.cpp
    hwloc/hwloc_links.cpp
    formats/hwloc_load.cpp
    formats/hwloc_read.cpp
    hwloc/hwloc_topology.cpp
    hwloc/hwloc_tree.cpp
    discover/inspect.cpp
    formats/json_field.cpp
    discover/kfd.cpp
    discover/live_nics.cpp
    model/machine.cpp
    formats/machine_file.cpp
    model/names.cpp
    formats/nccl_read.cpp
    formats/nccl_write.cpp
    model/normalise.cpp
    formats/nvidia_smi.cpp
    discover/open_fault.cpp
    model/overlay.cpp
    formats/pasted_text.cpp
    model/pcie_tree.cpp
    formats/snapshot_read.cpp
    formats/snapshot_write.cpp
    discover/sysfs.cpp
    formats/xml_file.cpp
  LINK railyard_base PkgConfig::hwloc PkgConfig::numa pugixml::pugixml nlohmann_json::nlohmann_json)

# An object library: nothing of ours calls this public function, so the linker would drop it from a static one.
add_library(railyard_affinity OBJECT discover/affinity.cpp)
target_link_libraries(railyard_affinity PUBLIC railyard_topology)

if(RAILYARD_HAS_VERBS)
  target_sources(railyard_topology PRIVATE discover/live_verbs.cpp)
  target_link_libraries(railyard_topology PRIVATE PkgConfig::verbs)
else()
  target_sources(railyard_topology PRIVATE discover/live_no_verbs.cpp)
endif()

# Only their headers are needed: the libraries are loaded at run time.
if(RAILYARD_HAS_HSA)
  target_sources(railyard_topology PRIVATE discover/hsa.cpp)
  target_include_directories(railyard_topology SYSTEM PRIVATE ${RAILYARD_HSA_INCLUDE_DIR})
  set_source_files_properties(discover/amd_gpus.cpp PROPERTIES COMPILE_DEFINITIONS RAILYARD_HAS_HSA)
endif()
if(RAILYARD_HAS_NVML)
  target_sources(railyard_topology PRIVATE discover/nvml.cpp)
  set_source_files_properties(discover/nvml.cpp PROPERTIES COMPILE_OPTIONS "-isystem;${RAILYARD_NVML_INCLUDE_DIR}")
  set_source_files_properties(discover/discover.cpp PROPERTIES COMPILE_DEFINITIONS RAILYARD_HAS_NVML)
endif()
