railyard_test(transport SOURCES dispatcher_test.cpp ring_test.cpp LINK railyard_transport railyard_gpu_cpu LABELS sanitize)
