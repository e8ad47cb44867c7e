cmake_minimum_required(VERSION 3.25)
project(railyard VERSION 0.1.0 DESCRIPTION "A SHMEM runtime for GPUs" LANGUAGES C CXX)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(Options)
include(Dependencies)
include(GpuDependencies)
include(Modules)

add_subdirectory(src/base)
add_subdirectory(src/topology)
add_subdirectory(src/plan)

if(RAILYARD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

feature_summary(WHAT ENABLED_FEATURES DISABLED_FEATURES)
