railyard_module(memory
  SOURCES block.cpp block_pool.cpp heap_access.cpp heap_allocator.cpp mappings.cpp numa.cpp program_image.cpp
    shared_heap.cpp streaming_copy.cpp
  LINK railyard_base PkgConfig::numa)
