# The Python package's extension modules, which `pip install` builds. They go to the top of the prefix.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.10 CONFIG REQUIRED)

function(railyard_extension name library)
  nanobind_add_module(railyard_python${name} NB_STATIC NB_DOMAIN railyard NB_SUPPRESS_WARNINGS ${ARGN})
  target_link_libraries(railyard_python${name} PRIVATE ${library})
  set_target_properties(railyard_python${name} PROPERTIES OUTPUT_NAME ${name}
    INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
  install(TARGETS railyard_python${name} LIBRARY DESTINATION .)
endfunction()

railyard_extension(_planner "railyard::plan;fmt::fmt" src/planner.cpp)
target_compile_options(nanobind-static PRIVATE -w)

# The same code is linked once for each target, and init loads one of them.
add_library(railyard_python_objects OBJECT src/call.cpp src/collectives.cpp src/module.cpp src/operand.cpp)
target_include_directories(railyard_python_objects PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(railyard_python_objects PRIVATE NB_DOMAIN=railyard)
target_link_libraries(railyard_python_objects PRIVATE nanobind-static fmt::fmt)
foreach(target IN LISTS RAILYARD_TARGETS)
  railyard_extension(_native_${target} "railyard::${target};fmt::fmt" $<TARGET_OBJECTS:railyard_python_objects>)
endforeach()
