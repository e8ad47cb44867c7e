add_executable(railyard_tool
  affinity.cpp
  diff.cpp
  doctor.cpp
  env.cpp
  explain.cpp
  main.cpp
  plan.cpp
  reference.cpp
  run.cpp
  status.cpp
  topo.cpp
  trace.cpp
  bench.cpp
)
target_link_libraries(railyard_tool PRIVATE
  CLI11::CLI11
  railyard_affinity
  railyard_base
  railyard_bootstrap
  railyard_doctor_report
  railyard_loaded_plan
  railyard_machine_report
  railyard_bench_report
  railyard_reference
  railyard_trace_report
)
target_compile_definitions(railyard_tool PRIVATE RAILYARD_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to compile, and no work happens here.
if(RAILYARD_SANITIZE)
  target_compile_options(railyard_tool PRIVATE -O0 -fno-sanitize=all)
else()
  target_compile_options(railyard_tool PRIVATE -O1)
endif()
set_target_properties(railyard_tool PROPERTIES OUTPUT_NAME railyard)
set_target_properties(railyard_tool PROPERTIES BUILD_RPATH ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}) # for the MPI plugin
add_executable(railyard::tool ALIAS railyard_tool)
set_target_properties(railyard_tool PROPERTIES EXPORT_NAME tool)
install(TARGETS railyard_tool EXPORT railyard-targets)

# The tool describes itself, so it must be able to run here.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(reference_files)
  macro(railyard_reference_file file)
    set(output ${PROJECT_BINARY_DIR}/share/${file})
    cmake_path(GET output PARENT_PATH folder)
    file(MAKE_DIRECTORY ${folder})
    add_custom_command(OUTPUT ${output} COMMAND railyard_tool ${ARGN} > ${output} DEPENDS railyard_tool)
    list(APPEND reference_files ${output})
  endmacro()
  railyard_reference_file(man/man1/railyard.1 manual)
  railyard_reference_file(bash-completion/completions/railyard completion bash)
  railyard_reference_file(zsh/site-functions/_railyard completion zsh)
  railyard_reference_file(fish/vendor_completions.d/railyard.fish completion fish)
  add_custom_target(railyard_reference_files ALL DEPENDS ${reference_files})
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man/ TYPE MAN)
  foreach(shell bash-completion zsh fish)
    install(DIRECTORY ${PROJECT_BINARY_DIR}/share/${shell} TYPE DATA)
  endforeach()
endif()
