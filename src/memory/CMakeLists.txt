railyard_module(memory
  SOURCES block.cpp heap_access.cpp heap_allocator.cpp mappings.cpp numa.cpp program_image.cpp shared_heap.cpp
    streaming_copy.cpp
  LINK railyard_base PkgConfig::numa)
