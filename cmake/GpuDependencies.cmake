# Settles the HIP, CUDA, HSA and NVML features, and lists the targets to build in RAILYARD_TARGETS.
include(${CMAKE_CURRENT_LIST_DIR}/GpuToolchains.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/GpuKernels.cmake)

# With the feature forced on, an architecture that the user has asked for must be built.
function(_railyard_report_skipped vendor compiler remedy)
  if(NOT RAILYARD_HAS_${vendor} OR NOT RAILYARD_${vendor}_SKIPPED)
    return()
  endif()
  list(JOIN RAILYARD_${vendor}_SKIPPED ", " skipped)
  set(reason "${compiler} cannot compile for ${skipped}")
  string(APPEND remedy ", or change RAILYARD_${vendor}_ARCHITECTURES")
  string(TOUPPER "${RAILYARD_WITH_${vendor}}" wanted)
  if(NOT wanted STREQUAL AUTO AND NOT "${RAILYARD_${vendor}_ARCHITECTURES}" STREQUAL "${RAILYARD_${vendor}_DEFAULTS}")
    message(FATAL_ERROR "RAILYARD_WITH_${vendor} is on, but ${reason}: ${remedy}")
  endif()
  add_feature_info("${vendor} for ${skipped}" OFF "${reason} (${remedy})")
endfunction()

if(RAILYARD_WITH_HIP)
  railyard_find_hip()
endif()
list(JOIN RAILYARD_HIP_BUILT ", " built)
railyard_feature(HIP RAILYARD_HIP_BUILT "kernels for AMD GPUs ${built}" "install ROCm 5.2 or later, or set ROCM_PATH")
_railyard_report_skipped(HIP "the HIP compiler" "install a newer ROCm, run scripts/gpu-toolchains for gfx942")

if(RAILYARD_WITH_CUDA)
  railyard_find_cuda()
endif()
list(TRANSFORM RAILYARD_CUDA_BUILT PREPEND sm_ OUTPUT_VARIABLE built)
list(JOIN built ", " built)
railyard_feature(CUDA RAILYARD_CUDA_BUILT "kernels for NVIDIA GPUs ${built}"
  "install CUDA 12 or later, or set CUDAToolkit_ROOT")
_railyard_report_skipped(CUDA "${CUDAToolkit_NVCC_EXECUTABLE}" "install another CUDA")

# Discovery needs only headers: it loads the libraries at run time.
find_path(RAILYARD_HSA_INCLUDE_DIR hsa/hsa_ext_amd.h
  HINTS ENV ROCM_PATH /opt/rocm PATHS ${RAILYARD_GPU_TOOLCHAINS} PATH_SUFFIXES include)
railyard_feature(HSA RAILYARD_HSA_INCLUDE_DIR "XGMI discovery" "install libhsa-runtime-dev")

find_path(RAILYARD_NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS} /usr/local/cuda/include
  PATHS ${RAILYARD_GPU_TOOLCHAINS}/targets/x86_64-linux/include ${RAILYARD_GPU_TOOLCHAINS}/targets/sbsa-linux/include)
railyard_feature(NVML RAILYARD_NVML_INCLUDE_DIR "NVLink discovery" "install CUDA's nvml.h or run scripts/gpu-toolchains")

set(RAILYARD_GPU_TARGETS "")
if(RAILYARD_HAS_HIP)
  list(APPEND RAILYARD_GPU_TARGETS hip)
endif()
if(RAILYARD_HAS_CUDA)
  list(APPEND RAILYARD_GPU_TARGETS cuda)
endif()
set(RAILYARD_TARGETS cpu ${RAILYARD_GPU_TARGETS} CACHE INTERNAL "") # for a project that embeds this one too
