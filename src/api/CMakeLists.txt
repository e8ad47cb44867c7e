add_library(railyard_api OBJECT
  collectives.cpp counters.cpp current_job.cpp heap.cpp lifetime.cpp operations.cpp streams.cpp waits.cpp
  registered_buffer.cpp rocshmem/calls.cpp rocshmem/lifetime.cpp core/job_calls.cpp core/modules.cpp)
target_link_libraries(railyard_api PUBLIC railyard_runtime)

add_library(railyard_nvshmem_api OBJECT nvshmem/calls.cpp nvshmem/lifetime.cpp nvshmem/streams.cpp)
target_link_libraries(railyard_nvshmem_api PRIVATE railyard_runtime)

add_library(railyard_c_api OBJECT c/calls.cpp core/bindings.cpp core/reductions.cpp)
target_link_libraries(railyard_c_api PRIVATE railyard_runtime)

# The library that programs link, railyard::<gpu>: the one runtime, and that target's accelerator.
# ARGN names the folders of its replacements for HIP's and CUDA's headers.
function(railyard_target_library gpu)
  set(library railyard_${gpu})
  add_library(${library} SHARED)
  target_link_libraries(${library} PRIVATE railyard_api railyard_affinity $<LINK_LIBRARY:WHOLE_ARCHIVE,railyard_gpu_${gpu}>)
  target_link_libraries(${library} PRIVATE railyard_c_api railyard_nvshmem_api)
  set(layers rocshmem nvshmem ${ARGN})
  list(TRANSFORM layers PREPEND /railyard/faces/)
  foreach(folder "" ${layers})
    target_include_directories(${library} PUBLIC
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include${folder}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}${folder}>)
  endforeach()
  target_compile_features(${library} PUBLIC cxx_std_20)
  railyard_publish(${library} ${gpu})
endfunction()

add_library(railyard_hip_on_cpu OBJECT hip/devices.cpp hip/events.cpp hip/graphs.cpp hip/memory.cpp hip/status.cpp hip/streams.cpp)
target_link_libraries(railyard_hip_on_cpu PRIVATE railyard_runtime)
railyard_target_library(cpu hip_on_cpu cuda_on_hip)
target_link_libraries(railyard_cpu PRIVATE railyard_hip_on_cpu)

if(TARGET railyard_gpu_hip)
  railyard_target_library(hip cuda_on_hip)
  target_link_libraries(railyard_hip PUBLIC hip::host)
  target_compile_definitions(railyard_hip INTERFACE RAILYARD_GPU_TARGET)
endif()

if(TARGET railyard_gpu_cuda)
  railyard_target_library(cuda hip_on_cuda)
  target_link_libraries(railyard_cuda PUBLIC CUDA::cudart)
  target_compile_definitions(railyard_cuda INTERFACE RAILYARD_GPU_TARGET)
endif()

add_subdirectory(openshmem)
add_subdirectory(bitcode)
