#pragma once

#include <mutex>
#include <optional>

#include "memory/heap_memory.hpp"
#include "plan/routes/protocol_choice.hpp"

namespace railyard {

/// A NIC that can apply atomics to its own PE's heap. Any thread may call.
class UpdatingNic {
 public:
  /// Returns the old word once the new one is in memory. Empty if the NIC has failed, in which case no peer's atomic
  /// can land through it any more either.
  virtual std::optional<std::uint64_t> update(std::uint64_t offset, WordUpdate update) = 0;

 protected:
  ~UpdatingNic() = default;
};

/// Applies the atomics that the proxy gets for this PE's own heap, through the heap's one updater. All queues share it.
class HeapAtomics {
 public:
  explicit HeapAtomics(HeapMemory& heap) : access_(heap.access()), facts_{.on_gpu = heap.on_gpu()} {}

  void use_nic(UpdatingNic& nic) {
    const std::lock_guard lock(mutex_);
    nic_ = &nic;
    facts_.main_nic_has_atomics = true;
  }

  /// Returns the old word.
  std::uint64_t apply(std::uint64_t offset, WordUpdate update) {
    const std::lock_guard lock(mutex_);
    if (choose_updater(facts_, update.width) == Updater::nic) {
      if (const std::optional<std::uint64_t> old = nic_->update(offset, update)) return *old;
      facts_.main_nic_has_atomics = false;
    }
    return access_.atomic(offset, update);
  }

 private:
  HeapAccess& access_;
  std::mutex mutex_;
  HeapFacts facts_;
  UpdatingNic* nic_ = nullptr;
};

}  // namespace railyard
