find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck REQUIRED)

add_subdirectory(support)
