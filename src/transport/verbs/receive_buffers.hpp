#pragma once

#include "transport/transport.hpp"
#include "transport/verbs/device.hpp"

namespace railyard::verbs {

inline constexpr std::size_t kPacketBytes = std::size_t{32} << 10;

/// Where a NIC puts the packets that arrive: in one queue for all links or, if it has no such, a short one for each.
class ReceiveBuffers {
 public:
  static constexpr unsigned kShared = 64;
  static constexpr unsigned kEach = 2;

  /// A receive's id is this bit, which no link's number has, over its buffer's number.
  static constexpr std::uint64_t kMark = std::uint64_t{1} << 23;

  ReceiveBuffers(const Device& device, std::optional<int> node, AllocatePinned allocate);

  ibv_srq* shared_queue() const { return shared_.get(); }

  /// Call for each new queue pair.
  void supply(ibv_qp* pair);

  std::span<const std::byte> packet(const ibv_wc& completion) const;

  /// Posts the buffer again, unless it belongs to a queue pair that has failed.
  void recycle(const ibv_wc& completion, bool pair_is_good);

 private:
  struct Slot {
    std::byte* data;
    std::uint32_t key;
    ibv_qp* pair;
  };

  void add(unsigned count, ibv_qp* pair);
  int post(std::uint64_t index);

  const Device& device_;
  std::optional<int> node_;
  AllocatePinned allocate_;
  std::vector<MemoryBlock> blocks_;
  std::vector<Region> regions_;
  ReceiveQueue shared_;
  std::vector<Slot> slots_;
};

}  // namespace railyard::verbs
