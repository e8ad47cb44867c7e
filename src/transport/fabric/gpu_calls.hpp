#pragma once

#include <rdma/fi_endpoint.h>

#include <optional>
#include <string>

#include "memory/heap_memory.hpp"

namespace railyard::fabric {

/// Keeps an endpoint with FI_HMEM from calling the GPU's runtime. Such a call by the proxy could wait for a kernel that
/// waits for the proxy. It must come before fi_enable(). If the provider refuses, returns the cause and the remedy.
std::optional<std::string> forbid_gpu_calls(fid_ep& endpoint, HeapGpu gpu, std::uint32_t api_version);

}  // namespace railyard::fabric
