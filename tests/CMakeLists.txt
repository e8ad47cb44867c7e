find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck REQUIRED)

add_custom_target(sanitized_tests)

foreach(folder support doubles base topology plan bootstrap memory gpu transport openshmem rocshmem runtime gpu/compiled doctor report cli fuzz examples released docs)
  add_subdirectory(${folder})
endforeach()
