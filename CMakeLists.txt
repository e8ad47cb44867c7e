cmake_minimum_required(VERSION 3.25)
project(railyard VERSION 0.1.0 DESCRIPTION "A SHMEM runtime for GPUs" LANGUAGES C CXX)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(Options)
include(Dependencies)
include(GpuDependencies)
include(Modules)

foreach(folder base topology plan bootstrap memory gpu transport runtime api doctor report planner cli)
  add_subdirectory(src/${folder})
endforeach()
add_subdirectory(bench)
include(Install)

if(RAILYARD_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(RAILYARD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

feature_summary(WHAT ENABLED_FEATURES DISABLED_FEATURES)
