railyard_test(topology
  SOURCES affinity_test.cpp discover_test.cpp hwloc_xml_test.cpp nccl_xml_test.cpp smi_matrix_test.cpp snapshot_test.cpp
  LINK railyard_affinity railyard_topology
  SANITIZE ONE_THREAD)

if(RAILYARD_HAS_VERBS)
  railyard_test(soft_roce SOURCES soft_roce_test.cpp LINK railyard_topology IN_VM)
endif()
