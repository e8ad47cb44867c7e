#include "memory/streaming_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace railyard {

void streaming_copy(void* to, const void* from, std::size_t bytes) {
  auto* target = static_cast<std::byte*>(to);
  const auto* source = static_cast<const std::byte*>(from);
#if defined(__x86_64__)
  constexpr std::size_t kLine = 64;
  const auto [low, high] = std::minmax({reinterpret_cast<std::uintptr_t>(to), reinterpret_cast<std::uintptr_t>(from)});
  if (high - low >= bytes) {
    const std::size_t head = std::min(bytes, (0 - reinterpret_cast<std::uintptr_t>(to)) % kLine);
    std::memcpy(target, source, head);
    for (target += head, source += head, bytes -= head; bytes >= kLine; bytes -= kLine) {
      __builtin_prefetch(source + 16 * kLine);
#pragma GCC unroll 4
      for (std::size_t part = 0; part < kLine / sizeof(__m128i); ++part) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(target), _mm_loadu_si128(reinterpret_cast<const __m128i*>(source)));
        target += sizeof(__m128i);
        source += sizeof(__m128i);
      }
    }
    _mm_sfence();  // a later flag would otherwise overtake these stores
  }
#endif
  std::memmove(target, source, bytes);
}

}  // namespace railyard
