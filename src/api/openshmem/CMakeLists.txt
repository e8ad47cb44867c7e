add_library(railyard_shmem SHARED arguments.cpp calls.cpp handles.cpp lifetime.cpp)
add_library(railyard::shmem ALIAS railyard_shmem)
target_link_libraries(railyard_shmem PRIVATE railyard_cpu railyard_base)
target_include_directories(railyard_shmem PRIVATE ${PROJECT_SOURCE_DIR}/src)
foreach(folder "" /railyard/faces/openshmem)
  target_include_directories(railyard_shmem PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include${folder}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}${folder}>)
endforeach()
set_property(SOURCE lifetime.cpp PROPERTY COMPILE_DEFINITIONS RAILYARD_VERSION="${PROJECT_VERSION}")
set_target_properties(railyard_shmem PROPERTIES OUTPUT_NAME railyard-shmem EXPORT_NAME shmem INSTALL_RPATH $ORIGIN
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS railyard_shmem EXPORT railyard-targets)
