find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck REQUIRED)

add_custom_target(quick_tests)
add_custom_target(sanitized_tests)

# Its stores to doorbells are decoded for x86-64 alone, and a sanitizer must be the first library that is loaded.
if(RAILYARD_HAS_VERBS AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT RAILYARD_SANITIZE)
  add_subdirectory(nic_sim)
endif()

foreach(folder support doubles base topology plan bootstrap memory gpu transport api/c api/openshmem api/rocshmem api/nvshmem runtime
    doorbell device tools/doctor tools/report tools/cli fuzz examples released docs)
  add_subdirectory(${folder})
endforeach()
