railyard_test(memory SOURCES block_pool_test.cpp heap_allocator_test.cpp shared_heap_test.cpp streaming_copy_test.cpp
  LINK railyard_memory SANITIZE)
