cmake_minimum_required(VERSION 3.25)
project(railyard VERSION 0.2.0 DESCRIPTION "A SHMEM runtime for GPUs" LANGUAGES C CXX)

include(GNUInstallDirs)
# By path, since a project that embeds this one may have modules of the same names.
include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/GpuDependencies.cmake)
include(cmake/Modules.cmake)

foreach(folder src/base src/topology src/plan bootstrap src/memory src/gpu src/transport src/runtime src/api src/tools)
  add_subdirectory(${folder})
endforeach()
if(NOT SKBUILD) # the benchmarks are too slow to compile for a pip install
  add_subdirectory(bench)
endif()
include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)

  set(layers_script ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
  set(layers_stamp ${PROJECT_BINARY_DIR}/layers.stamp)
  add_custom_command(OUTPUT ${layers_stamp} DEPENDS ${layers_script} DEPFILE ${layers_stamp}.d
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DSTAMP=${layers_stamp} -P ${layers_script}
    COMMENT "Checking that includes follow the layers" VERBATIM)
  add_custom_target(railyard_layers ALL DEPENDS ${layers_stamp})
endif()

if(RAILYARD_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(RAILYARD_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(RAILYARD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

feature_summary(WHAT ENABLED_FEATURES DISABLED_FEATURES)
