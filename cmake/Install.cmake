# The headers, and the files by which CMake and pkg-config find them. Each folder installs its own targets.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/railyard)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT railyard-targets NAMESPACE railyard:: DESTINATION ${package_folder})

configure_file(cmake/railyard-config.cmake.in railyard-config.cmake @ONLY)
write_basic_package_version_file(railyard-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/railyard-config.cmake ${PROJECT_BINARY_DIR}/railyard-config-version.cmake
  cmake/GpuKernels.cmake cmake/GpuToolchains.cmake cmake/hip_work_item_fence.hpp
  DESTINATION ${package_folder})

# Paths are relative to the file, since `cmake --install --prefix` may put it anywhere.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library cpu shmem)
  configure_file(cmake/railyard-${library}.pc.in railyard-${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/railyard-${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
