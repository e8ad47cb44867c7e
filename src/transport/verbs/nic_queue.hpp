#pragma once

#include <array>
#include <unordered_map>

#include "transport/buffer_pool.hpp"
#include "transport/verbs/nic.hpp"
#include "transport/verbs/receive_buffers.hpp"

namespace railyard::verbs {

class PairLink;

/// A request that waits for its doorbell. It is filled in field by field, as clearing it would cost more than all else.
struct alignas(64) WorkSlot {
  WorkSlot() { point_at_inline_data(); }
  WorkSlot(const WorkSlot&) = delete;
  WorkSlot& operator=(const WorkSlot&) = delete;

  /// As a free slot does, which saves the proxy's loop for small puts a store.
  void point_at_inline_data() { part.addr = reinterpret_cast<std::uintptr_t>(inline_data.data()); }

  ibv_send_wr request{.sg_list = &part, .num_sge = 1};
  ibv_sge part{};

  /// With room for a value to be copied at its full length.
  std::array<std::byte, Link::kMostInlineBytes + detail::kRequestValueBytes> inline_data{};
};

/// The verbs transport: one queue's completion queue, packet buffers and queue pairs on one NIC.
class NicQueue final : public Transport {
 public:
  /// A request's id is its count on its link, shifted by this, over the link's number.
  static constexpr unsigned kCountShift = 24;

  NicQueue(std::shared_ptr<Nic> nic, const CandidatePath& path, const TransportParts& parts);
  ~NicQueue() override;

  Link& open(int pe, const CandidatePath& path) override;
  void expose(std::size_t bytes) override { nic_->expose(bytes); }
  void add_buffer(const LocalBuffer& buffer) override;
  void release_buffer(const LocalBuffer& buffer) override;
  void ring_doorbell() override;
  bool poll(PacketReceiver& receiver) override;
  void poll_events() override;
  void flush_inbound() override;

  const Device& device() const { return device_; }
  const NicHeap& heap() const { return nic_->heap(); }
  bool is_updater() const { return nic_->is_updater(); }
  const Settings& settings() const { return settings_; }
  const QueueSizes& sizes() const { return sizes_; }

  /// How many more requests all links together may have in flight. They add what has completed.
  std::int64_t& room() { return room_; }

  /// Replaces a link's queue pair, or gives it its first. If that throws, the link keeps the one that it has.
  void renew_pair(PairLink& link, std::unique_ptr<QueuePair>& pair, Source source);

  /// Makes the far end of a queue pair that a peer's kernels post to. It sends nothing, and lives as long as this does.
  QueuePairAddress add_responder(Source source, const QueuePairAddress& requester);

  bool has_key(const LocalBuffer& buffer) const { return local_regions_.at(buffer.slot) != nullptr; }
  const std::vector<BufferKey>& symmetric_keys() const { return symmetric_keys_; }
  ibv_sge sge_for(Local local, std::size_t bytes) const;
  ibv_sge sge_for(std::span<const std::byte> packet) const;
  BufferPool& packets() { return send_buffers_; }

  /// A link takes slots from the front of these, and must then call list_for_doorbell(). ring_doorbell() frees them
  /// all.
  std::span<WorkSlot> slots_left() { return std::span(slots_).subspan(slots_used_); }
  void take_slots(std::size_t count) {
    slots_used_ += count;
    room_ -= static_cast<std::int64_t>(count);
  }

  /// The slot that was taken last no longer points at its inline data.
  void note_outside_data() { slots_to_restore_ = slots_used_; }

  void list_for_doorbell(PairLink& link) { waiting_.push_back(&link); }

 private:
  static constexpr std::size_t kSlots = 64;

  void receive(const ibv_wc& completion, PacketReceiver& receiver);
  void react(const ibv_async_event& event);
  void fail_links_if_nic_has_failed();

  int me_;
  const Settings& settings_;
  std::shared_ptr<Nic> nic_;
  const Device& device_;
  Nic::User& user_;
  std::size_t most_links_;
  QueueSizes sizes_;
  std::int64_t room_ = sizes_.in_flight;
  MemoryBlock buffers_;
  BufferPool send_buffers_;
  Region buffers_region_;
  Region scratch_region_;
  std::array<std::shared_ptr<ibv_mr>, detail::kMostBuffers> local_regions_;  ///< Of registered buffers, by slot.
  std::vector<BufferKey> symmetric_keys_;
  std::uint64_t heap_address_;
  CompletionQueue completions_;
  unsigned failed_polls_ = 0;
  ReceiveBuffers receives_;
  std::vector<std::unique_ptr<PairLink>> links_;
  std::vector<std::unique_ptr<QueuePair>> responders_;
  std::unordered_map<std::uint32_t, PairLink*> by_pair_number_;
  std::vector<PairLink*> waiting_;
  std::array<WorkSlot, kSlots> slots_{};
  std::size_t slots_used_ = 0;
  std::size_t slots_to_restore_ = 0;
};

}  // namespace railyard::verbs
