#include "gpu/cpu/chaos/store_buffer.hpp"

#include "memory/heap_access.hpp"

namespace railyard::cpu {

StoreBuffer::StoreBuffer() : timer_(std::bind_front(&StoreBuffer::land_when_due, this)) {}

void StoreBuffer::add(const Entry& entry) {
  constexpr std::size_t kMostEntries = 4096;
  if (entry.is_coherent) land_coherent(entry.to, entry.bytes);
  const std::scoped_lock lock(mutex_);
  std::vector<Entry>& entries = entry.is_coherent ? coherent_ : unordered_;
  if (entry.due <= Clock::now() || entries.size() == kMostEntries) return apply(entry);
  entries.push_back(entry);
  if (entries.size() == 1) filled_.notify_one();
}

void StoreBuffer::land_coherent(const void* address, std::size_t bytes) {
  const auto* const first = static_cast<const std::byte*>(address);
  const std::scoped_lock lock(mutex_);
  land_from(coherent_, [=](const Entry& entry) { return entry.to < first + bytes && first < entry.to + entry.bytes; });
}

void StoreBuffer::apply(const Entry& entry) {
  if (entry.update) {
    PlainHeapAccess(entry.to).atomic(0, *entry.update);
  } else {
    store_shared(entry.to, entry.value.data(), entry.bytes);
  }
}

void StoreBuffer::land_when_due(const std::stop_token& stop) {
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      if (!filled_.wait(lock, stop, [this] { return !coherent_.empty() || !unordered_.empty(); })) return;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(10));
    land([now = Clock::now()](const Entry& entry) { return entry.due <= now; });
  }
}

}  // namespace railyard::cpu
