# One folder as an internal static library, railyard_<name>.
function(railyard_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_library(railyard_${name} STATIC ${arg_SOURCES})
  target_include_directories(railyard_${name} PUBLIC
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(railyard_${name} PUBLIC ${arg_LINK})
endfunction()

# One GoogleTest program, <name>_test, which CTest runs whole. It must add_dependencies() on the programs that it starts,
# since the presets build only the tests that they run.
#   SLOW        labels it `slow`, not `quick`
#   IN_VM       labels it `vm`, and runs it in scripts/rdma-vm, on 2 NUMA nodes that share NICS (2) Soft-RoCE NICs
#   SANITIZE    runs it under the sanitizers too; with ONE_THREAD, not under TSan
#   SOAK        its suites whose names begin with Soak run only with `ctest -C soak -L soak`
function(railyard_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SLOW;IN_VM;SANITIZE;ONE_THREAD;SOAK" NICS "SOURCES;LINK")
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${arg_LINK} railyard_test_support GTest::gmock_main)
  target_compile_options(${name}_test PRIVATE -O0) # tests build three times faster, and time nothing
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

  set(command $<TARGET_FILE:${name}_test>)
  set(folder ${CMAKE_CURRENT_BINARY_DIR})
  if(arg_IN_VM)
    if(NOT arg_NICS)
      set(arg_NICS 2)
    endif()
    list(PREPEND command ${PROJECT_SOURCE_DIR}/scripts/rdma-vm --numa 2 --nics ${arg_NICS} --memory 2048 --timeout 1700 --)
    set(folder ${PROJECT_BINARY_DIR})
    set(labels vm)
  elseif(arg_SLOW)
    set(labels slow)
  else()
    set(labels quick)
    add_dependencies(quick_tests ${name}_test)
  endif()
  if(arg_SANITIZE AND NOT (arg_ONE_THREAD AND RAILYARD_SANITIZE STREQUAL thread))
    list(APPEND labels sanitize)
    add_dependencies(sanitized_tests ${name}_test)
  endif()

  add_test(NAME ${name} WORKING_DIRECTORY ${folder} COMMAND ${command} --gtest_filter=-Soak*)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800 LABELS "${labels}")
  if(arg_IN_VM)
    set_tests_properties(${name} PROPERTIES COST ${arg_NICS}) # the longest starts first
  endif()
  if(arg_SANITIZE)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
      "LSAN_OPTIONS=print_suppressions=0:suppressions='${PROJECT_SOURCE_DIR}/tests/support/leaks.supp'")
  endif()
  if(arg_SOAK)
    add_test(NAME ${name}_soak CONFIGURATIONS soak WORKING_DIRECTORY ${folder} COMMAND ${command} --gtest_filter=Soak*)
    set_tests_properties(${name}_soak PROPERTIES TIMEOUT 1800 LABELS soak)
  endif()
endfunction()

# Keeps the dynamic symbols of a shared library or a plugin to those that its headers mark.
function(railyard_limit_exports target)
  set(script ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

# Makes a shared library librailyard-<name>.so, which users link as railyard::<name>, and installs it.
function(railyard_publish target name)
  add_library(railyard::${name} ALIAS ${target})
  # Programs inline our data structures, so one must not load the library of another minor version.
  set_target_properties(${target} PROPERTIES OUTPUT_NAME railyard-${name} EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(NOT RAILYARD_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  railyard_limit_exports(${target})
  install(TARGETS ${target} EXPORT railyard-targets)
endfunction()
