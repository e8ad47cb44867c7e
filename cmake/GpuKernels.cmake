# Compiles kernel sources for a target. The installed package includes this file too.
include_guard(GLOBAL)

# The compiler and its choice of architectures.
function(_railyard_gpu_compiler result gpu)
  if(gpu STREQUAL hip AND RAILYARD_HIP_BUILT)
    list(TRANSFORM RAILYARD_HIP_BUILT PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
    set(${result} ${RAILYARD_HIP_COMMAND} ${architectures} -fPIC PARENT_SCOPE)
  elseif(gpu STREQUAL cuda AND RAILYARD_CUDA_BUILT)
    # The PTX beside each binary lets a later GPU run the kernels.
    list(TRANSFORM RAILYARD_CUDA_BUILT REPLACE "^.+$"
      "--generate-code=arch=compute_\\0,code=[compute_\\0,sm_\\0]" OUTPUT_VARIABLE architectures)
    set(${result} ${RAILYARD_CUDA_COMMAND} ${architectures} -Xcompiler=-fPIC PARENT_SCOPE)
  elseif(gpu MATCHES "^(hip|cuda)$")
    message(FATAL_ERROR "No ${gpu} compiler was found: install it, or set ROCM_PATH or CUDAToolkit_ROOT")
  else()
    message(FATAL_ERROR "Kernels are compiled for cpu, hip or cuda, not for '${gpu}'")
  endif()
endfunction()

# What `target` would pass to the C++ compiler, in the GPU compiler's spelling. Device code is always optimised.
function(_railyard_gpu_flags result target gpu)
  set(folders "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(options "$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>")
  string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
  separate_arguments(host_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")
  get_target_property(visibility ${target} CXX_VISIBILITY_PRESET)
  if(visibility)
    list(APPEND host_flags -fvisibility=${visibility})
  endif()
  set(flags -std=c++20
    "$<$<BOOL:${folders}>:-I$<JOIN:$<REMOVE_DUPLICATES:${folders}>,$<SEMICOLON>-I>>"
    "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},$<SEMICOLON>-D>>")
  if(gpu STREQUAL hip)
    list(APPEND flags ${host_flags} "${options}" -Wno-unknown-warning-option -Xarch_device -O3
      ${RAILYARD_HIP_PRELUDE} -x hip)
  else()
    list(TRANSFORM host_flags PREPEND -Xcompiler=)
    list(APPEND flags ${host_flags} "$<$<BOOL:${options}>:-Xcompiler=$<JOIN:${options},$<SEMICOLON>-Xcompiler=>>"
      "$<$<IN_LIST:-Werror,${options}>:-Werror=all-warnings>" --expt-relaxed-constexpr -x cu)
  endif()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# Adds a rule that makes `output` from `source` with the command in ARGN.
function(_railyard_gpu_rule output source)
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  cmake_path(RELATIVE_PATH output BASE_DIRECTORY ${CMAKE_BINARY_DIR} OUTPUT_VARIABLE shown)
  set(launcher "")
  # By default ccache hashes the preprocessor's output, which shows only one of the host and device passes.
  if(CMAKE_CXX_COMPILER_LAUNCHER)
    set(launcher ${CMAKE_COMMAND} -E env CCACHE_DEPEND=1 ${CMAKE_CXX_COMPILER_LAUNCHER})
  endif()
  add_custom_command(OUTPUT ${output}
    COMMAND ${launcher} ${ARGN} -MD -MF ${output}.d ${source} -o ${output}
    DEPENDS ${source} DEPFILE ${output}.d COMMENT "Building kernels ${shown}" COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# Links the relocatable device code of the objects in ARGN, and adds the result to `target`.
function(_railyard_device_link target gpu folder)
  _railyard_gpu_compiler(compiler ${gpu})
  if(gpu STREQUAL hip)
    set(linked ${folder}/device_code.a)
    set(options -fgpu-rdc --hip-link --emit-static-lib -O3)
    target_link_options(${target} PRIVATE LINKER:-z,noexecstack) # an older Clang's archive does not say so
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${linked})
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:${linked}>)
  else()
    set(linked ${folder}/device_code.o)
    set(options --device-link)
  endif()
  add_custom_command(OUTPUT ${linked} COMMAND ${compiler} ${options} ${ARGN} -o ${linked}
    DEPENDS ${ARGN} COMMENT "Linking the device code of ${target}" VERBATIM)
  target_sources(${target} PRIVATE ${linked})
endfunction()

# railyard_kernel_sources(<target> <cpu|hip|cuda> <sources>... [RDC])
#
# Adds C++ sources that hold kernels to a target, which should also link railyard::<cpu|hip|cuda>.
# With RDC, the sources of this call may use each other's device functions and variables.
function(railyard_kernel_sources target gpu)
  cmake_parse_arguments(PARSE_ARGV 2 arg RDC "" "")
  if(gpu STREQUAL cpu)
    target_sources(${target} PRIVATE ${arg_UNPARSED_ARGUMENTS})
    return()
  endif()

  _railyard_gpu_compiler(compiler ${gpu})
  _railyard_gpu_flags(flags ${target} ${gpu})
  if(arg_RDC)
    list(APPEND flags $<IF:$<STREQUAL:${gpu},hip>,-fgpu-rdc,-rdc=true>)
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/${gpu})
  set(objects "")
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    string(REPLACE "../" "__/" name ${name})
    _railyard_gpu_rule(${folder}/${name}.o ${source} ${compiler} ${flags} -c)
    list(APPEND objects ${folder}/${name}.o)
  endforeach()
  target_sources(${target} PRIVATE ${objects})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  if(arg_RDC)
    _railyard_device_link(${target} ${gpu} ${folder} ${objects})
  endif()
endfunction()
