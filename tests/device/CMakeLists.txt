# Tests that read compiled kernels: those of the build, and the same sources from newer AMD compilers.
option(RAILYARD_REQUIRE_GPU_TOOLCHAINS "Fail unless the tests have all that scripts/gpu-toolchains installs" OFF)

set(probes ${CMAKE_CURRENT_SOURCE_DIR}/probe_kernels.cpp)
set(flags -std=c++20 -I${PROJECT_SOURCE_DIR}/include)
set(outputs "")

# What holds the kernels that we ship, and a kernel for each call.
set(hip_files "")
set(cuda_files "")
foreach(gpu IN LISTS RAILYARD_GPU_TARGETS)
  add_library(call_kernels_${gpu} STATIC)
  railyard_kernel_sources(call_kernels_${gpu} ${gpu} call_kernels.cpp)
  target_link_libraries(call_kernels_${gpu} PRIVATE railyard::${gpu})
  set(holders call_kernels_${gpu} railyard_${gpu} railyard-bench-${gpu} runtime_pe_${gpu})
  foreach(optional railyard-bench-proxy ring ping_pong jacobi moe)
    if(TARGET ${optional}-${gpu})
      list(APPEND holders ${optional}-${gpu})
    endif()
  endforeach()
  list(TRANSFORM holders REPLACE "^.+$" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE ${gpu}_files)
  list(APPEND outputs ${holders})
endforeach()

# Compiles the probes to assembly with the command in ARGN.
macro(list_hip_probes architecture)
  _railyard_gpu_rule(${CMAKE_CURRENT_BINARY_DIR}/${architecture}.s ${probes} ${ARGN} --offload-arch=${architecture}
    ${flags} -O3 -x hip --cuda-device-only -S)
  list(APPEND outputs ${CMAKE_CURRENT_BINARY_DIR}/${architecture}.s)
endmacro()

# The same for an architecture that the build lacks, and all that we ship too.
macro(add_hip_toolchain architecture)
  list_hip_probes(${architecture} ${ARGN})
  foreach(source src/gpu/stream_kernels src/gpu/vendor/word_copy bench/kernels bench/transport/producer examples/ring
      examples/ping_pong examples/jacobi examples/moe tests/device/call_kernels)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${architecture}/${source}.o)
    _railyard_gpu_rule(${object} ${PROJECT_SOURCE_DIR}/${source}.cpp ${ARGN} --offload-arch=${architecture} ${flags}
      -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/bench -I${PROJECT_SOURCE_DIR}/include/railyard/faces/rocshmem
      -DRAILYARD_GPU_TARGET -DRAILYARD_VENDOR_HIP ${RAILYARD_WARNINGS} -Xarch_device -O3 -x hip -c)
    list(APPEND outputs ${object})
    list(APPEND hip_files ${object})
  endforeach()
endmacro()

set(lacking "")
if(RAILYARD_HAS_HIP)
  foreach(architecture IN LISTS RAILYARD_HIP_BUILT)
    list_hip_probes(${architecture} ${RAILYARD_HIP_COMMAND} ${RAILYARD_HIP_PRELUDE})
  endforeach()

  if(NOT gfx942 IN_LIST RAILYARD_HIP_BUILT AND RAILYARD_HIP_NEWER_COMMAND)
    add_hip_toolchain(gfx942 ${RAILYARD_HIP_NEWER_COMMAND} ${RAILYARD_HIP_NEWER_PRELUDE})
  elseif(NOT gfx942 IN_LIST RAILYARD_HIP_BUILT)
    list(APPEND lacking "a compiler for gfx942")
  endif()

  find_program(RAILYARD_HIP_7_CLANG clang++-22)
  find_program(RAILYARD_HIP_7_LINKER ld.lld-22)
  set(hip_7 ${RAILYARD_GPU_TOOLCHAINS}/hip-7)
  if(NOT gfx950 IN_LIST RAILYARD_HIP_BUILT AND RAILYARD_HIP_7_CLANG AND RAILYARD_HIP_7_LINKER AND EXISTS ${hip_7})
    add_hip_toolchain(gfx950 ${RAILYARD_HIP_7_CLANG} --rocm-path=${hip_7} --hip-version=7.1.0 -isystem ${hip_7}/include
      --no-offload-new-driver # which writes no list of dependencies for assembly
      --rocm-device-lib-path=${RAILYARD_GPU_TOOLCHAINS}/lib/amdgcn/bitcode)

    # The host's side of the library, against the same headers.
    get_target_property(sources railyard_gpu_hip SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/gpu/vendor/)
    add_library(hip_7_host OBJECT ${sources})
    target_include_directories(hip_7_host SYSTEM PRIVATE ${hip_7}/include)
    target_link_libraries(hip_7_host PRIVATE railyard_base)
    target_compile_definitions(hip_7_host PRIVATE __HIP_PLATFORM_AMD__ RAILYARD_VENDOR_HIP RAILYARD_ARCHITECTURES="gfx950")
    target_compile_options(hip_7_host PRIVATE -O0)
  elseif(NOT gfx950 IN_LIST RAILYARD_HIP_BUILT)
    list(APPEND lacking "clang-22, lld-22 and the headers of HIP 7.1")
  endif()
endif()

find_program(RAILYARD_NVDISASM nvdisasm HINTS ${CUDAToolkit_BIN_DIR} PATHS ${RAILYARD_GPU_TOOLCHAINS}/bin)
find_program(RAILYARD_CUOBJDUMP cuobjdump HINTS ${CUDAToolkit_BIN_DIR} PATHS ${RAILYARD_GPU_TOOLCHAINS}/bin)
if(RAILYARD_HAS_CUDA AND RAILYARD_NVDISASM AND RAILYARD_CUOBJDUMP)
  set(listing ${CMAKE_CURRENT_BINARY_DIR}/sm_90)
  _railyard_gpu_rule(${listing}.cubin ${probes} ${RAILYARD_CUDA_COMMAND} -arch=sm_90 ${flags} --expt-relaxed-constexpr
    -x cu -cubin)
  add_custom_command(OUTPUT ${listing}.s DEPENDS ${listing}.cubin VERBATIM
    COMMAND ${RAILYARD_NVDISASM} --print-code ${listing}.cubin > ${listing}.s)
  list(APPEND outputs ${listing}.s)
else()
  list(APPEND lacking "nvdisasm and cuobjdump")
endif()

if(lacking AND RAILYARD_REQUIRE_GPU_TOOLCHAINS)
  message(FATAL_ERROR "The tests lack ${lacking}: run scripts/gpu-toolchains")
endif()

foreach(gpu hip cuda)
  file(GENERATE OUTPUT kernel-files-${gpu} CONTENT "$<JOIN:${${gpu}_files},\n>")
endforeach()
add_custom_target(compiled_kernels DEPENDS ${outputs})

railyard_test(machine_code SLOW SOURCES kernel_resources_test.cpp machine_code_test.cpp LINK nlohmann_json::nlohmann_json)
target_compile_definitions(machine_code_test PRIVATE RAILYARD_CUOBJDUMP="${RAILYARD_CUOBJDUMP}")
add_dependencies(machine_code_test compiled_kernels)
