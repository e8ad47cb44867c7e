find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck REQUIRED)

foreach(folder support doubles base topology plan bootstrap memory gpu transport runtime report cli examples)
  add_subdirectory(${folder})
endforeach()
