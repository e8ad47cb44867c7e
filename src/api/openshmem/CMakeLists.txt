add_library(railyard_shmem SHARED calls.cpp lifetime.cpp)
target_link_libraries(railyard_shmem PRIVATE railyard_cpu railyard_base)
foreach(folder "" /railyard/faces/openshmem)
  target_include_directories(railyard_shmem PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include${folder}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}${folder}>)
endforeach()
set_property(SOURCE lifetime.cpp PROPERTY COMPILE_DEFINITIONS RAILYARD_VERSION="${PROJECT_VERSION}")
set_target_properties(railyard_shmem PROPERTIES INSTALL_RPATH $ORIGIN)
railyard_publish(railyard_shmem shmem)
