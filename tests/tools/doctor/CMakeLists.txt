railyard_test(doctor
  SOURCES command_test.cpp findings_test.cpp
  LINK railyard_doctor nlohmann_json::nlohmann_json)
target_compile_definitions(doctor_test PRIVATE RAILYARD_TESTS_MPI=$<BOOL:${RAILYARD_HAS_MPI}>)
add_dependencies(doctor_test railyard_tool)

if(RAILYARD_HAS_VERBS)
  railyard_test(doctor_vm SOURCES vm_test.cpp IN_VM)
  add_dependencies(doctor_vm_test railyard_tool runtime_placement_pe)
endif()
