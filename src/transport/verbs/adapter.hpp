#pragma once

#include <array>
#include <unordered_map>

#include "transport/buffer_pool.hpp"
#include "transport/verbs/nic_heap.hpp"
#include "transport/verbs/receive_buffers.hpp"

namespace railyard::verbs {

class PairLink;

/// A request that waits for its doorbell. It is filled in field by field, as clearing it would cost more than all else.
struct alignas(64) WorkSlot {
  WorkSlot() = default;
  WorkSlot(const WorkSlot&) = delete;
  WorkSlot& operator=(const WorkSlot&) = delete;

  ibv_send_wr request{.sg_list = &part, .num_sge = 1};
  ibv_sge part{};

  /// With room for a value to be copied at its full length.
  std::array<std::byte, Link::kMostInlineBytes + detail::kRequestValueBytes> inline_data{};
};

/// One NIC, and what its links share: its queues, its packet buffers and its keys to local memory.
class Adapter final : public Transport {
 public:
  static constexpr unsigned kSendBuffers = 32;

  /// A request's id is its count on its link, shifted by this, over the link's number.
  static constexpr unsigned kCountShift = 24;

  Adapter(const CandidatePath& way, const TransportParts& parts);
  ~Adapter() override;

  Link& open(int pe, const CandidatePath& way) override;
  void expose(std::size_t bytes) override { heap_.expose(bytes); }
  void ring() override;
  bool poll(PacketReceiver& receiver) override;
  void watch() override;
  void flush_inbound() override;
  bool is_updater() const override { return heap_.is_updater() && failure_.empty(); }
  std::uint64_t update(std::uint64_t offset, WordUpdate update) override {
    return heap_.loopback().atomic(offset, update);
  }

  const Device& device() const { return device_; }
  const NicHeap& heap() const { return heap_; }

  ibv_sge part_of(Local local, std::size_t bytes) const;
  ibv_sge part_of(std::span<const std::byte> packet) const;
  PacketPool& packets() { return send_buffers_; }

  /// A link takes some from the front, and must then await the doorbell, which frees them all.
  std::span<WorkSlot> slots_left() { return std::span(slots_).subspan(slots_used_); }
  void take_slots(std::size_t count) { slots_used_ += count; }

  void await_doorbell(PairLink& link) { waiting_.push_back(&link); }

 private:
  static constexpr std::size_t kSlots = 64;

  void receive(const ibv_wc& completion, PacketReceiver& receiver);
  void react(const ibv_async_event& event);
  void give_up(const std::string& cause);

  int me_;
  const Settings& settings_;
  Device device_;
  std::size_t most_links_;
  unsigned depth_;
  unsigned inline_bytes_;
  MemoryBlock buffers_;
  PacketPool send_buffers_;
  Region buffers_region_;
  Region scratch_region_;
  NicHeap heap_;
  std::uint64_t heap_address_;
  CompletionQueue completions_;
  ReceiveBuffers receives_;
  std::vector<std::unique_ptr<PairLink>> links_;
  std::unordered_map<std::uint32_t, PairLink*> by_pair_number_;
  std::vector<PairLink*> waiting_;
  std::array<WorkSlot, kSlots> slots_{};
  std::size_t slots_used_ = 0;
  std::string failure_;  ///< Of the whole device.
};

}  // namespace railyard::verbs
