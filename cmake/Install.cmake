# The headers, and the files by which CMake and pkg-config find them. Each folder installs its own targets.
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DOCDIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/railyard) # not that of a project that embeds this one
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/railyard)
# In the checkout, include/railyard/device is a link to the folder device.
install(DIRECTORY include/ TYPE INCLUDE REGEX /include/railyard/device$ EXCLUDE)
install(DIRECTORY device DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/railyard)
# Release 0.1 installed these parts of handle.hpp, so their paths must stay.
foreach(header peers point_to_point queued ring wait)
  file(CONFIGURE OUTPUT moved/${header}.hpp CONTENT "#pragma once\n#include <railyard/device/handle.hpp>\n")
  install(FILES ${PROJECT_BINARY_DIR}/moved/${header}.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/railyard/device)
endforeach()
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(EXPORT railyard-targets NAMESPACE railyard:: DESTINATION ${package_folder})

configure_file(cmake/railyard-config.cmake.in railyard-config.cmake @ONLY)
write_basic_package_version_file(railyard-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/railyard-config.cmake ${PROJECT_BINARY_DIR}/railyard-config-version.cmake
  cmake/GpuKernels.cmake cmake/GpuToolchains.cmake cmake/hip_work_item_fence.hpp
  DESTINATION ${package_folder})

file(STRINGS include/railyard/faces/rocshmem/rocshmem/rocshmem_config.h rocshmem_version REGEX "define ROCSHMEM_VERSION")
string(REGEX MATCH "[0-9.]+" rocshmem_version "${rocshmem_version}")
write_basic_package_version_file(rocshmem-config-version.cmake VERSION ${rocshmem_version} COMPATIBILITY AnyNewerVersion)
install(FILES cmake/rocshmem-config.cmake ${PROJECT_BINARY_DIR}/rocshmem-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rocshmem)

# Paths are relative to the file, since `cmake --install --prefix` may put it anywhere.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library cpu hip shmem)
  if(NOT TARGET railyard_${library})
    continue()
  endif()
  configure_file(cmake/railyard-${library}.pc.in railyard-${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/railyard-${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
