option(RAILYARD_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RAILYARD_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(RAILYARD_BUILD_PYTHON "Build the Python package's modules; pip turns this on" OFF)
option(RAILYARD_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
set(RAILYARD_SANITIZE "" CACHE STRING "The argument of -fsanitize=")
set(RAILYARD_FEATURES VERBS FABRIC MPI PMIX HIP CUDA HSA NVML)
foreach(feature IN LISTS RAILYARD_FEATURES)
  set(RAILYARD_WITH_${feature} AUTO CACHE STRING "ON requires ${feature}, OFF leaves it out, AUTO uses it if found")
endforeach()

# In an active conda environment, PyTorch and Triton bring an fmt and half a CUDA toolkit, so it is searched last.
if(SKBUILD AND EXISTS "${Python_ROOT_DIR}/conda-meta")
  string(REPLACE "${Python_ROOT_DIR}/bin:" "" others "$ENV{PATH}")
  set(ENV{PATH} "${others}:${Python_ROOT_DIR}/bin")
endif()

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "")
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# Each target is one unit, which builds three times faster, so its private names must differ between its files.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
list(APPEND CMAKE_INSTALL_RPATH $ORIGIN/${bin_to_lib})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # ROCm, CUDA and MPI often lie outside the loader's path

# Designated initialisers leave fields out on purpose.
set(RAILYARD_WARNINGS -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(RAILYARD_WERROR)
  list(APPEND RAILYARD_WARNINGS -Werror)
endif()
add_compile_options(${RAILYARD_WARNINGS})
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC bug 105651: false reports inside std::string
elseif(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_compile_options(-Wno-deprecated-declarations) # Clang 19 blames us for what std::stable_sort of GCC 12 calls
endif()

if(RAILYARD_SANITIZE)
  add_compile_options(-fsanitize=${RAILYARD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RAILYARD_SANITIZE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    add_compile_options(-Wno-tsan) # fences only order non-temporal stores here; the accesses carry the rest
  endif()
endif()
