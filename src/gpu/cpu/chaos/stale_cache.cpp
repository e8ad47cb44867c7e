#include "gpu/cpu/chaos/stale_cache.hpp"

#include <cstdint>
#include <cstring>

#include "memory/heap_access.hpp"

namespace railyard::cpu {

void StaleCache::load(void* value, const void* from, std::size_t bytes) {
  constexpr std::size_t kLines = 509;  // a prime, so that no stride maps to few lines
  lines_.resize(kLines);
  Line& line = lines_[reinterpret_cast<std::uintptr_t>(from) % kLines];
  if (line.address != from || line.bytes != bytes) {
    line = {static_cast<const std::byte*>(from), bytes};
    load_shared(line.value.data(), line.address, bytes);
  }
  std::memcpy(value, line.value.data(), bytes);
}

void StaleCache::acquire() {
  for (Line& line : lines_) {
    if (line.address != nullptr) load_shared(line.value.data(), line.address, line.bytes);
  }
}

}  // namespace railyard::cpu
