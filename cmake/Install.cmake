# The headers, and the files by which CMake and pkg-config find them. Each folder installs its own targets.
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DOCDIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/railyard) # not that of a project that embeds this one
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/railyard)
# In the checkout, include/railyard/device is a link to the folder device.
install(DIRECTORY include/ TYPE INCLUDE REGEX /include/railyard/device$ EXCLUDE)
install(DIRECTORY device DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/railyard)

# Release 0.1 installed the paths in ARGN, so each stays, as a header that includes its successor.
function(railyard_forward_headers successor)
  foreach(header IN LISTS ARGN)
    file(CONFIGURE OUTPUT moved/${header} CONTENT "#pragma once\n#include <railyard/${successor}>\n")
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${PROJECT_BINARY_DIR}/moved/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/railyard/${folder})
  endforeach()
endfunction()
railyard_forward_headers(device/handle.hpp
  device/copy.hpp device/peers.hpp device/point_to_point.hpp device/queued.hpp device/ring.hpp device/wait.hpp)
railyard_forward_headers(detail/api/handles.hpp detail/team_number.hpp)
railyard_forward_headers(detail/api/support.hpp detail/face_options.hpp detail/face_support.hpp)
railyard_forward_headers(detail/api/types.h faces/types.h)
railyard_forward_headers(faces/roc/rows.hpp faces/roc/job.hpp faces/roc/kernel.hpp)

install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(EXPORT railyard-targets NAMESPACE railyard:: DESTINATION ${package_folder})

configure_file(cmake/railyard-config.cmake.in railyard-config.cmake @ONLY)
write_basic_package_version_file(railyard-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/railyard-config.cmake ${PROJECT_BINARY_DIR}/railyard-config-version.cmake
  cmake/GpuKernels.cmake cmake/StandIn.cmake cmake/GpuToolchains.cmake cmake/hip_work_item_fence.hpp
  DESTINATION ${package_folder})

file(STRINGS include/railyard/faces/rocshmem/rocshmem/rocshmem_config.h rocshmem_version REGEX "define ROCSHMEM_VERSION")
string(REGEX MATCH "[0-9.]+" rocshmem_version "${rocshmem_version}")
write_basic_package_version_file(rocshmem-config-version.cmake VERSION ${rocshmem_version} COMPATIBILITY AnyNewerVersion)
install(FILES cmake/rocshmem-config.cmake ${PROJECT_BINARY_DIR}/rocshmem-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rocshmem)

file(STRINGS include/railyard/faces/nv/types.hpp nvshmem_version REGEX "define NVSHMEM_VENDOR_STRING")
string(REGEX MATCH "[0-9.]+" nvshmem_version "${nvshmem_version}")
write_basic_package_version_file(NVSHMEMConfigVersion.cmake VERSION ${nvshmem_version} COMPATIBILITY AnyNewerVersion)
install(FILES cmake/NVSHMEMConfig.cmake ${PROJECT_BINARY_DIR}/NVSHMEMConfigVersion.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/nvshmem)

# rocSHMEM's clients look for include/rocshmem and librocshmem.a under one folder. That file is a script for the linker.
file(GLOB rocshmem_headers RELATIVE ${PROJECT_SOURCE_DIR}/include/railyard/faces/rocshmem
  include/railyard/faces/rocshmem/rocshmem/*)
foreach(header IN LISTS rocshmem_headers)
  file(CONFIGURE OUTPUT forwarded/${header} CONTENT "#include <railyard/faces/rocshmem/${header}>\n")
  install(FILES ${PROJECT_BINARY_DIR}/forwarded/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rocshmem)
endforeach()
if(TARGET railyard_hip)
  file(CONFIGURE OUTPUT forwarded/librocshmem.a CONTENT "INPUT(librailyard-hip.so)\n")
  install(FILES ${PROJECT_BINARY_DIR}/forwarded/librocshmem.a TYPE LIB)
endif()

# Paths are relative to the file, since `cmake --install --prefix` may put it anywhere.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library cpu hip cuda shmem)
  if(NOT TARGET railyard_${library})
    continue()
  endif()
  configure_file(cmake/railyard-${library}.pc.in railyard-${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/railyard-${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
