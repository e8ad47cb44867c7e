railyard_module(gpu_cpu
  SOURCES accelerator.cpp block_runner.cpp worker_pool.cpp executor.cpp fiber.cpp kernel_queue.cpp program_streams.cpp
    stack_pool.cpp chaos/chaos.cpp chaos/lockstep.cpp chaos/primitives.cpp chaos/stale_cache.cpp chaos/store_buffer.cpp
    ../stream_kernels.cpp
  LINK railyard_base railyard_memory Boost::context)
# Its thread-locals keep the default model: with initial-exec, the library would be too large for dlopen.
