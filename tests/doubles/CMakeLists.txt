# Stand-ins for hardware that CI lacks. Each lies in a folder of its own, so that only a test that asks gets it.
function(railyard_double name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SONAME" "SOURCES")
  add_library(${name} SHARED ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE railyard_base ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  if(arg_SONAME)
    set_target_properties(${name} PROPERTIES OUTPUT_NAME ${arg_SONAME} SOVERSION 1)
  endif()
endfunction()

if(RAILYARD_HAS_HIP)
  railyard_double(fake_hip SOURCES fake_gpu.cpp fake_runtime.cpp fake_hip.cpp)
  list(GET RAILYARD_HIP_BUILT 0 architecture)
  target_compile_definitions(fake_hip PRIVATE RAILYARD_VENDOR_HIP RAILYARD_FIRST_ARCHITECTURE="${architecture}"
    $<TARGET_PROPERTY:hip::host,INTERFACE_COMPILE_DEFINITIONS>)
  target_include_directories(fake_hip SYSTEM PRIVATE $<TARGET_PROPERTY:hip::host,INTERFACE_INCLUDE_DIRECTORIES>)
endif()

if(RAILYARD_HAS_CUDA)
  railyard_double(fake_cuda SONAME cuda SOURCES fake_gpu.cpp fake_runtime.cpp fake_cuda.cpp fake_cuda_vmm.cpp)
  target_include_directories(fake_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

if(RAILYARD_HAS_NVML)
  railyard_double(fake_nvml SONAME nvidia-ml SOURCES fake_nvml.cpp)
  target_include_directories(fake_nvml SYSTEM PUBLIC ${RAILYARD_NVML_INCLUDE_DIR})
endif()

if(RAILYARD_HAS_MPI)
  railyard_double(other_mpi SOURCES other_mpi.cpp)
  set_target_properties(other_mpi PROPERTIES SOVERSION 99)
endif()

if(RAILYARD_HAS_HSA)
  railyard_double(fake_kfd SOURCES kfd_driver.cpp)
  # linux/kfd_ioctl.h includes this only for the integer types, and Debian does not ship it.
  file(CONFIGURE OUTPUT include/drm/drm.h CONTENT "#include <linux/types.h>\n")
  target_include_directories(fake_kfd SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
endif()

set(vendor_accelerator ${PROJECT_SOURCE_DIR}/src/gpu/vendor/accelerator.cpp)
set_source_files_properties(${vendor_accelerator} PROPERTIES
  COMPILE_DEFINITIONS "make_accelerator=make_vendor_accelerator;stream_kernels=no_kernels")
foreach(gpu IN LISTS RAILYARD_GPU_TARGETS)
  railyard_double(simulated_${gpu} SOURCES simulated_gpu.cpp ${vendor_accelerator})
  target_link_libraries(simulated_${gpu} PRIVATE
    railyard_api railyard_hip_on_cpu $<LINK_LIBRARY:WHOLE_ARCHIVE,railyard_gpu_cpu> fake_${gpu} railyard_gpu_${gpu})
  target_link_options(simulated_${gpu} PRIVATE LINKER:--wrap=_ZN8railyard16make_acceleratorEv,--no-undefined)
  get_target_property(soversion railyard_cpu SOVERSION)
  set_target_properties(simulated_${gpu} PROPERTIES OUTPUT_NAME railyard-cpu SOVERSION ${soversion})
endforeach()
