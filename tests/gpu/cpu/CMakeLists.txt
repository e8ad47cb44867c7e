railyard_test(cpu_executor SOURCES executor_test.cpp LINK railyard_gpu_cpu SANITIZE)
