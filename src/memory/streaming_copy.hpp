#pragma once

#include <cstddef>

namespace railyard {

/// As memmove, but with non-temporal stores where the CPU has them, so the destination is not read into the cache.
void streaming_copy(void* to, const void* from, std::size_t bytes);

}  // namespace railyard
