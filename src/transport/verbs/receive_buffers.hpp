#pragma once

#include "transport/transport.hpp"
#include "transport/verbs/device.hpp"
#include "transport/verbs/queue_sizes.hpp"

namespace railyard::verbs {

/// Where a NIC puts the packets that arrive: in one queue for all links or, if it has no such, a short one for each.
/// Either way there are more buffers as more links open.
class ReceiveBuffers {
 public:
  /// A receive's id is this bit, which no link's number has, over its buffer's number.
  static constexpr std::uint64_t kMark = std::uint64_t{1} << 23;

  ReceiveBuffers(const Device& device, const QueueSizes& sizes, std::optional<int> node, AllocatePinned allocate);

  ibv_srq* shared_queue() const { return shared_.get(); }

  /// Call for each new queue pair, with its link's number. The link's last queue pair must have stopped.
  void supply(std::size_t link, ibv_qp* pair);

  std::span<const std::byte> packet(const ibv_wc& completion) const;

  /// Posts the buffer again. `pair` is null if the one that took it has failed or is gone.
  void recycle(const ibv_wc& completion, ibv_qp* pair);

 private:
  struct Slot {
    std::byte* data;
    std::uint32_t key;
  };

  void add_block(std::size_t count);
  int post(std::uint64_t index, ibv_qp* pair);
  void post_or_fail(std::uint64_t index, ibv_qp* pair);

  const Device& device_;
  QueueSizes sizes_;
  std::optional<int> node_;
  AllocatePinned allocate_;
  std::vector<MemoryBlock> blocks_;
  std::vector<Region> regions_;
  ReceiveQueue shared_;
  std::vector<Slot> slots_;
};

}  // namespace railyard::verbs
