railyard_module(doctor
  SOURCES
    address_checks.cpp
    checks.cpp
    connectivity.cpp
    diagnose.cpp
    gpu_link_checks.cpp
    gpudirect_checks.cpp
    job_check.cpp
    link_checks.cpp
    port_checks.cpp
    process_checks.cpp
  LINK railyard_bootstrap railyard_plan railyard_topology)

if(RAILYARD_HAS_VERBS)
  target_sources(railyard_doctor PRIVATE probe_verbs.cpp)
  target_link_libraries(railyard_doctor PRIVATE railyard_transport PkgConfig::verbs)
else()
  target_sources(railyard_doctor PRIVATE probe_no_verbs.cpp)
endif()
