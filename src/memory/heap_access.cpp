#include "memory/heap_access.hpp"

#include <cstring>

namespace railyard {
namespace {

/// Calls `use` with a word of the type that fits, if one does.
template <class Use>
bool as_word(const std::byte* shared, std::size_t bytes, Use use) {
  if ((reinterpret_cast<std::uintptr_t>(shared) & (bytes - 1)) != 0) return false;
  switch (bytes) {
    case 8: use(std::uint64_t{}); return true;
    case 4: use(std::uint32_t{}); return true;
    case 2: use(std::uint16_t{}); return true;
    case 1: use(std::uint8_t{}); return true;
    default: return false;
  }
}

}  // namespace

void load_shared(void* to, const std::byte* shared, std::size_t bytes) {
  const auto load = [=]<class Word>(Word word) {
    word = __atomic_load_n(reinterpret_cast<const Word*>(shared), __ATOMIC_ACQUIRE);
    std::memcpy(to, &word, sizeof word);
  };
  if (!as_word(shared, bytes, load)) std::memmove(to, shared, bytes);
}

void store_shared(std::byte* shared, const void* from, std::size_t bytes) {
  const auto store = [=]<class Word>(Word word) {
    std::memcpy(&word, from, sizeof word);
    __atomic_store_n(reinterpret_cast<Word*>(shared), word, __ATOMIC_RELEASE);
  };
  if (as_word(shared, bytes, store)) return;
  __atomic_thread_fence(__ATOMIC_RELEASE);
  std::memmove(shared, from, bytes);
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
