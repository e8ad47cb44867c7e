#pragma once

#include <memory>
#include <optional>

#include "memory/heap_memory.hpp"

namespace railyard {

/// A heap in host memory. It is a memfd, so nothing outlives the job and the size of /dev/shm is no limit.
std::unique_ptr<HeapMemory> make_shared_heap(std::size_t bytes, std::optional<int> node);

}  // namespace railyard
