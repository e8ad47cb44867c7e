#include "gpu/cpu/chaos/chaos.hpp"

#include <atomic>
#include <cstring>

#include "base/chaos_delay.hpp"

namespace railyard::cpu {

Chaos::Chaos(std::uint64_t seed, std::span<const std::byte> heap) : heap_(heap) {
  static std::atomic<unsigned> made = 0;
  std::seed_seq seeds{static_cast<unsigned>(seed), static_cast<unsigned>(seed >> 32), made++};
  random_.seed(seeds);
}

void Chaos::start_block() {
  block_started_ = serial_;
  cache_.clear();
  lockstep_.start_block();
}

void Chaos::after_block_sync() {
  block_synced_ = serial_;
  lockstep_.rejoin(0, target::block_size());
}

void Chaos::after_wave_sync(unsigned wave) {
  wave_synced_[wave] = serial_;
  lockstep_.rejoin(wave * target::kWaveSize, target::kWaveSize);
}

/// Sometimes waits first. Otherwise data would land so soon after its flag that no reader could catch it missing.
template <class Choose>
void Chaos::land_after_a_while(Choose choose) {
  if (pick(2) == 0 && buffer_.holds(choose)) {
    const auto until = StoreBuffer::Clock::now() + kChaosLinger;
    while (StoreBuffer::Clock::now() < until) yield(true);
  }
  buffer_.land(choose);
}

void Chaos::end_kernel() {
  land_after_a_while([](const StoreBuffer::Entry& /*entry*/) { return true; });
}

void Chaos::release() {
  const unsigned wave = position.rank / target::kWaveSize;
  land_after_a_while([rank = position.rank, wave, first = block_started_, of_block = block_synced_,
                      of_wave = wave_synced_[wave]](const StoreBuffer::Entry& entry) {
    const bool is_synced =
        entry.serial < of_block || (entry.rank / target::kWaveSize == wave && entry.serial < of_wave);
    return entry.serial >= first && (entry.rank == rank || is_synced);
  });
}

StoreBuffer::Entry Chaos::entry_for(void* to, unsigned bytes) {
  return {.to = static_cast<std::byte*>(to),
          .bytes = bytes,
          .rank = position.rank,
          .serial = serial_++,
          .due = StoreBuffer::Clock::now() + chaos_delay(random_)};
}

void Chaos::store(void* to, const void* value, unsigned bytes, bool is_coherent) {
  StoreBuffer::Entry entry = entry_for(to, bytes);
  std::memcpy(entry.value.data(), value, bytes);
  entry.is_coherent = is_coherent;
  buffer_.add(entry);
}

void Chaos::post_update(void* word, detail::WordUpdate update) {
  StoreBuffer::Entry entry = entry_for(word, update.width);
  entry.update = update;
  buffer_.add(entry);
}

void Chaos::load_cached(void* value, const void* from, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += StaleCache::kWidest) {
    cache_.load(detail::shifted(value, at), detail::shifted(from, at), std::min(bytes - at, StaleCache::kWidest));
  }
}

bool Chaos::is_in_heap(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(heap_.data()) < heap_.size();
}

}  // namespace railyard::cpu
