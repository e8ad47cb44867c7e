# LLVM bitcode of the kernels' calls, in lib/railyard. A reader needs an LLVM as new as the writer's, so an older Clang
# comes first. The code is left for the reader to optimise, with the kernel that calls it.
function(_railyard_check_bitcode_clang result program)
  execute_process(COMMAND ${program} -dumpversion OUTPUT_VARIABLE version ERROR_QUIET)
  if(NOT version MATCHES "^(19|20|21)\\.")
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(RAILYARD_BITCODE_CLANG NAMES clang++-19 clang++-20 clang++-21 clang++
  VALIDATOR _railyard_check_bitcode_clang)
add_feature_info(Bitcode RAILYARD_BITCODE_CLANG "the kernels' calls for Triton (Clang 19 to 21)")
if(NOT RAILYARD_BITCODE_CLANG)
  if(RAILYARD_REQUIRE_GPU_TOOLCHAINS)
    message(FATAL_ERROR "The bitcode needs Clang 19 to 21: install clang-19")
  endif()
  return()
endif()

set(folder ${PROJECT_BINARY_DIR}/lib/railyard)
set(all_files "")

# Compiles with the flags in ARGN, and gives the result each of `names`.
function(railyard_bitcode names triple)
  list(GET names 0 name)
  set(text ${CMAKE_CURRENT_BINARY_DIR}/${name}.ll)
  _railyard_gpu_rule(${text} ${CMAKE_CURRENT_SOURCE_DIR}/calls.cpp ${RAILYARD_BITCODE_CLANG} -std=c++20 ${ARGN}
    --cuda-device-only -nogpuinc -nogpulib -O2 -Xclang -disable-llvm-passes -emit-llvm -S -Wall -Wextra
    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -DRAILYARD_GPU_TARGET -I${PROJECT_SOURCE_DIR}/include
    -include ${CMAKE_CURRENT_SOURCE_DIR}/builtins/hip/hip_runtime.h -I${CMAKE_CURRENT_SOURCE_DIR}/builtins)
  list(TRANSFORM names PREPEND ${folder}/ OUTPUT_VARIABLE files)
  add_custom_command(OUTPUT ${files} DEPENDS ${text} assemble.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DCLANG=${RAILYARD_BITCODE_CLANG} -DTRIPLE=${triple} -DTEXT=${text} "-DFILES=${files}"
      -P ${CMAKE_CURRENT_SOURCE_DIR}/assemble.cmake)
  set(all_files ${all_files} ${files} PARENT_SCOPE)
endfunction()

# The device code is the same for gfx942 and gfx950. The names that begin with lib are those that PyTorch looks for.
set(cuda -x cuda --offload-arch=sm_90 --cuda-feature=+ptx80 -Wno-unknown-cuda-version)
railyard_bitcode("railyard-gfx942.bc;railyard-gfx950.bc;librocshmem_device_gfx942.bc;librocshmem_device_gfx950.bc"
  amdgcn-amd-amdhsa -x hip --offload-arch=gfx942 -Xclang -mcode-object-version=none)
railyard_bitcode(railyard-sm_90.bc nvptx64-nvidia-cuda ${cuda})
railyard_bitcode(libnvshmem_device.bc nvptx64-nvidia-cuda ${cuda} -DRAILYARD_FOR_PYTORCH)

add_custom_target(railyard_bitcode ALL DEPENDS ${all_files})
install(FILES ${all_files} DESTINATION ${CMAKE_INSTALL_LIBDIR}/railyard)
