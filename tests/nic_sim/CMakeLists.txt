# scripts/nic-sim also builds this folder alone.
cmake_minimum_required(VERSION 3.25)
project(nic_sim CXX)

add_library(nic_sim SHARED
  bnxt.cpp commands.cpp devx.cpp direct.cpp discovery.cpp doorbell_trap.cpp fabric.cpp ionic.cpp mlx5.cpp nic.cpp
  preload.cpp requester.cpp responder.cpp wire.cpp)
target_link_libraries(nic_sim PRIVATE ${CMAKE_DL_LIBS})

# It is preloaded after the other, whose symbols it takes from there.
add_library(nic_sim_vendor MODULE vendor_library.cpp)
add_dependencies(nic_sim nic_sim_vendor)

foreach(library nic_sim nic_sim_vendor)
  target_compile_features(${library} PRIVATE cxx_std_20)
  target_compile_options(${library} PRIVATE -O1)
  set_target_properties(${library} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
endforeach()
