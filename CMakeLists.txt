cmake_minimum_required(VERSION 3.25)
project(railyard VERSION 0.1.0 DESCRIPTION "A SHMEM runtime for GPUs" LANGUAGES C CXX)

include(GNUInstallDirs)
# By path, since a project that embeds this one may have modules of the same names.
include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/GpuDependencies.cmake)
include(cmake/Modules.cmake)

foreach(folder src/base src/topology src/plan bootstrap src/memory src/gpu src/transport src/runtime src/api src/tools)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(bench)
include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()

if(RAILYARD_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(RAILYARD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

feature_summary(WHAT ENABLED_FEATURES DISABLED_FEATURES)
