# Finds the GPU compilers. The installed package includes this file too.
include_guard(GLOBAL)

# Those that a compiler does not know are left out.
set(RAILYARD_HIP_DEFAULTS gfx90a gfx942 gfx950 CACHE INTERNAL "")
set(RAILYARD_CUDA_DEFAULTS 80 90 100 CACHE INTERNAL "")
set(RAILYARD_HIP_ARCHITECTURES ${RAILYARD_HIP_DEFAULTS} CACHE STRING "AMD GPUs to compile kernels for")
set(RAILYARD_CUDA_ARCHITECTURES ${RAILYARD_CUDA_DEFAULTS} CACHE STRING "Compute capabilities to compile kernels for")

if(DEFINED ENV{RAILYARD_GPU_TOOLCHAINS})
  set(railyard_toolchains $ENV{RAILYARD_GPU_TOOLCHAINS})
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(railyard_toolchains $ENV{XDG_CACHE_HOME}/railyard/gpu-toolchains)
else()
  set(railyard_toolchains $ENV{HOME}/.cache/railyard/gpu-toolchains)
endif()
set(RAILYARD_GPU_TOOLCHAINS ${railyard_toolchains} CACHE PATH "The folder that scripts/gpu-toolchains fills")

# Lists in `result` the wanted architectures that the compiler command in ARGN rejects.
function(_railyard_hip_rejects result)
  set(rejected "")
  foreach(architecture IN LISTS RAILYARD_HIP_ARCHITECTURES)
    execute_process(COMMAND ${ARGN} --offload-arch=${architecture} --cuda-device-only -nogpuinc -x hip -E /dev/null
      RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(NOT status EQUAL 0)
      list(APPEND rejected ${architecture})
    endif()
  endforeach()
  set(${result} ${rejected} PARENT_SCOPE)
endfunction()

# Sets RAILYARD_HIP_COMMAND, and splits the wanted architectures into RAILYARD_HIP_BUILT and RAILYARD_HIP_SKIPPED.
# It drives hipcc itself because enable_language(HIP) fails on Debian's layout of ROCm.
function(railyard_find_hip_compiler)
  find_program(RAILYARD_HIPCC hipcc HINTS ${hip_BIN_INSTALL_DIR} ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin)
  set(command ${RAILYARD_HIPCC})
  set(prelude "")
  _railyard_hip_rejects(skipped ${command})

  # Debian's hipcc takes the default lld, which may be too old to read its relocatable device code.
  execute_process(COMMAND ${command} --offload-arch=gfx90a -dumpversion OUTPUT_VARIABLE version ERROR_QUIET)
  string(REGEX MATCH "^[0-9]+" major "${version}")
  if(RAILYARD_HIPCC MATCHES "^(/usr)?/bin/" AND EXISTS /usr/lib/llvm-${major}/bin/lld)
    list(APPEND command -B/usr/lib/llvm-${major}/bin)
  endif()

  # Debian 12's hipcc predates gfx942. A newer Clang with newer device libraries compiles the same headers.
  find_program(RAILYARD_HIP_CLANG clang++-19)
  set(device_libraries ${RAILYARD_GPU_TOOLCHAINS}/lib/amdgcn/bitcode)
  set(newer "")
  if(hip_VERSION VERSION_LESS 5.3 AND RAILYARD_HIP_CLANG AND EXISTS ${device_libraries})
    cmake_path(GET hip_INCLUDE_DIR PARENT_PATH rocm)
    set(newer ${RAILYARD_HIP_CLANG} --rocm-path=${rocm} --rocm-device-lib-path=${device_libraries}
      -mcode-object-version=4) # the newest that this runtime loads
  endif()
  set(newer_prelude -include ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/hip_work_item_fence.hpp)
  set(RAILYARD_HIP_NEWER_COMMAND "${newer}" CACHE INTERNAL "")
  set(RAILYARD_HIP_NEWER_PRELUDE "${newer_prelude}" CACHE INTERNAL "")
  if(skipped AND newer)
    set(command ${newer})
    set(prelude ${newer_prelude})
    _railyard_hip_rejects(skipped ${command})
  endif()

  set(built ${RAILYARD_HIP_ARCHITECTURES})
  list(REMOVE_ITEM built "" ${skipped})
  set(RAILYARD_HIP_COMMAND ${command} CACHE INTERNAL "")
  set(RAILYARD_HIP_PRELUDE "${prelude}" CACHE INTERNAL "")
  set(RAILYARD_HIP_BUILT "${built}" CACHE INTERNAL "")
  set(RAILYARD_HIP_SKIPPED "${skipped}" CACHE INTERNAL "")
endfunction()

# Gives hip::host and the compiler, if ROCm is installed.
macro(railyard_find_hip)
  # HIP's package takes a host Clang for its own, and stops CMake if that has no compiler-rt.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT HIP_CXX_COMPILER)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} --rtlib=compiler-rt -print-libgcc-file-name
      OUTPUT_VARIABLE railyard_builtins OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(NOT EXISTS "${railyard_builtins}")
      set(HIP_CXX_COMPILER c++)
    endif()
  endif()
  find_package(hip CONFIG QUIET HINTS ENV ROCM_PATH /opt/rocm)
  set(RAILYARD_HIP_BUILT "" CACHE INTERNAL "")
  if(hip_FOUND)
    railyard_find_hip_compiler()
  endif()
endmacro()

# Splits the wanted architectures into RAILYARD_CUDA_BUILT and RAILYARD_CUDA_SKIPPED.
function(_railyard_sort_cuda_architectures)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  set(built "")
  set(skipped "")
  foreach(architecture IN LISTS RAILYARD_CUDA_ARCHITECTURES)
    string(REGEX MATCH "^[0-9]+" number ${architecture}) # the list has no variants such as 90a
    if(known MATCHES "sm_${number}\n")
      list(APPEND built ${architecture})
    else()
      list(APPEND skipped ${architecture})
    endif()
  endforeach()
  set(RAILYARD_CUDA_BUILT "${built}" CACHE INTERNAL "")
  set(RAILYARD_CUDA_SKIPPED "${skipped}" CACHE INTERNAL "")
endfunction()

# Gives CUDA::cudart and the compiler, if CUDA 12 or later is installed.
macro(railyard_find_cuda)
  find_package(CUDAToolkit 12 QUIET)
  set(RAILYARD_CUDA_BUILT "" CACHE INTERNAL "")
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(RAILYARD_CUDA_COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${CMAKE_CXX_COMPILER} CACHE INTERNAL "")
    _railyard_sort_cuda_architectures()
  endif()
endmacro()
