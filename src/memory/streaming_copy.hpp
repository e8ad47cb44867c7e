#pragma once

#include <cstddef>

namespace railyard {

/// As memmove, but where the processor can, it writes past the caches and so does not read the destination first.
void streaming_copy(void* to, const void* from, std::size_t bytes);

}  // namespace railyard
