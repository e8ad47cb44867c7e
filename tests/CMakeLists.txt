find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck REQUIRED)

add_custom_target(quick_tests)
add_custom_target(sanitized_tests)

foreach(folder support doubles base topology plan bootstrap memory gpu transport api/openshmem api/rocshmem runtime
    device tools/doctor tools/report tools/cli fuzz examples released docs)
  add_subdirectory(${folder})
endforeach()
