# scripts/nic-sim also builds this folder alone.
cmake_minimum_required(VERSION 3.25)
project(nic_sim CXX)

add_library(nic_sim MODULE
  bnxt.cpp commands.cpp discovery.cpp doorbell_trap.cpp fabric.cpp ionic.cpp mlx5.cpp nic.cpp preload.cpp requester.cpp
  responder.cpp wire.cpp)
target_compile_features(nic_sim PRIVATE cxx_std_20)
target_compile_options(nic_sim PRIVATE -O1)
target_link_libraries(nic_sim PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(nic_sim PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
