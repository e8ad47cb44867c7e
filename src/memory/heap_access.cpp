#include "memory/heap_access.hpp"

#include <cstring>

namespace railyard {
namespace {

/// Splits the range into the widest aligned words, and calls `use` with each one's offset and a value of its type.
template <class Use>
void for_each_word(const std::byte* shared, std::size_t bytes, Use use) {
  for (std::size_t at = 0; at < bytes;) {
    const auto fits = [&](std::size_t width) {
      return reinterpret_cast<std::uintptr_t>(shared + at) % width == 0 && bytes - at >= width;
    };
    at += fits(8)   ? use(at, std::uint64_t{})
          : fits(4) ? use(at, std::uint32_t{})
          : fits(2) ? use(at, std::uint16_t{})
                    : use(at, std::uint8_t{});
  }
}

}  // namespace

void load_shared(void* to, const std::byte* shared, std::size_t bytes) {
  if (bytes > kWordwiseBytes) {
    std::memmove(to, shared, bytes);
    return;
  }
  for_each_word(shared, bytes, [=]<class Word>(std::size_t at, Word word) {
    word = __atomic_load_n(reinterpret_cast<const Word*>(shared + at), __ATOMIC_ACQUIRE);
    std::memcpy(static_cast<std::byte*>(to) + at, &word, sizeof word);
    return sizeof word;
  });
}

void store_shared(std::byte* shared, const void* from, std::size_t bytes) {
  if (bytes > kWordwiseBytes) {
    __atomic_thread_fence(__ATOMIC_RELEASE);
    std::memmove(shared, from, bytes);
    return;
  }
  for_each_word(shared, bytes, [=]<class Word>(std::size_t at, Word word) {
    std::memcpy(&word, static_cast<const std::byte*>(from) + at, sizeof word);
    __atomic_store_n(reinterpret_cast<Word*>(shared + at), word, __ATOMIC_RELEASE);
    return sizeof word;
  });
}

void PlainHeapAccess::read(std::uint64_t offset, void* to, std::size_t bytes) {
  load_shared(to, heap_ + offset, bytes);
}

void PlainHeapAccess::write(std::uint64_t offset, const void* from, std::size_t bytes) {
  store_shared(heap_ + offset, from, bytes);
}

std::uint64_t PlainHeapAccess::atomic(std::uint64_t offset, WordUpdate update) {
  if (update.width == 4) return detail::update_on_cpu(reinterpret_cast<std::uint32_t*>(heap_ + offset), update);
  return detail::update_on_cpu(reinterpret_cast<std::uint64_t*>(heap_ + offset), update);
}

}  // namespace railyard
