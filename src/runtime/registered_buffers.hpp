#pragma once

#include <array>
#include <mutex>

#include "runtime/kernel_state.hpp"

namespace railyard {

/// This PE's table of registered buffers. It keeps the kernels' copy and the queues' in step. Any thread may call.
class RegisteredBuffers {
 public:
  /// `network` is null in a job that has no queue. Its operations point into this table, so it must end first.
  RegisteredBuffers(Accelerator& accelerator, const HeapMemory& heap, const detail::HandleData& handle,
                    Network* network);

  /// Returns the buffer's slot. After an error the job goes on, and the memory is as it was.
  unsigned add(const void* start, std::size_t bytes);

  /// A bit for each slot that could take the buffer. Throws if it is no range, or overlaps one that is registered.
  std::uint64_t free_slots_for(const void* start, std::size_t bytes) const;

  /// As add(), in the buffer's slot. `offsets` lie in GPU memory, and lead to each PE's buffer.
  void add_symmetric(const LocalBuffer& buffer, const std::int64_t* offsets);

  /// On return, neither a NIC nor the proxy touches the buffer, even if the job has failed.
  void remove(unsigned slot);

  /// Empty unless a registered buffer serves that transfer.
  std::optional<Local> find(const void* start, std::size_t bytes) const;

 private:
  struct Entry {
    LocalBuffer buffer;      ///< Empty while the slot is free.
    bool is_served = false;  ///< Otherwise its transfers go as those of ordinary memory do.
  };

  void fill(const LocalBuffer& buffer, const std::int64_t* offsets);
  bool serve(LocalBuffer& buffer);
  void tell_kernels(const LocalBuffer& buffer, const std::int64_t* offsets);
  void take_from_queues(const LocalBuffer& buffer);
  void complete_transfers();

  Accelerator& accelerator_;
  std::span<std::byte> heap_;
  railyard_buffers* table_;  ///< In GPU memory.
  Network* network_;
  mutable std::recursive_mutex mutex_;
  std::array<Entry, detail::kMostBuffers> entries_;
  std::uint32_t used_ = 0;  ///< As in the kernels' table.
};

}  // namespace railyard
