#pragma once

#include <array>
#include <vector>

#include "transport/packet_pool.hpp"
#include "transport/verbs/queue_pair.hpp"

namespace railyard::verbs {

class Link;

/// A request that waits for its doorbell.
struct WorkSlot {
  ibv_send_wr request;
  ibv_sge part;
  std::array<std::byte, OneSided::kMostInlineBytes> inline_data;
};

/// What the connections of one NIC share: its queues, its packet buffers and its keys to local memory.
class Adapter {
 public:
  static constexpr unsigned kSendBuffers = 32;

  /// `links` is how many connections it will have.
  Adapter(const std::string& name, std::size_t links, std::span<std::byte> scratch, std::optional<int> node,
          const AllocatePinned& allocate);

  const Device& device() const { return device_; }
  QueuePair::Shape shape(int port, int gid_index) const {
    return {port, gid_index, depth_, completions_.get(), receives_.get()};
  }

  /// Returns the number by which completions find the link.
  std::uint64_t attach(Link& link);

  /// Earlier registrations stay, for the operations that are still under way.
  void add_heap_region(std::byte* heap, Region region);
  bool reaches_heap() const { return !heap_regions_.empty(); }
  void forget_heap() { heap_regions_.clear(); }
  std::uint64_t heap_address() const { return heap_address_; }
  const std::uint32_t& heap_key() const { return heap_key_; }

  ibv_sge part_of(Buffer buffer, std::size_t bytes) const;
  ibv_sge part_of(std::span<const std::byte> packet) const;
  PacketPool& packets() { return send_buffers_; }

  /// Rings first if none is left. The link must then say that it holds one.
  WorkSlot& take_slot();
  void await_doorbell(Link& link) { waiting_.push_back(&link); }
  void ring();

  bool poll(PacketReceiver& receiver);

  /// A request's id is its link's number above this many bits of its own count.
  static constexpr unsigned kCountBits = 40;

 private:
  std::span<std::byte> receive_buffer(std::uint64_t index) const;
  void post_receive(std::uint64_t index);

  Device device_;
  unsigned depth_;
  MemoryBlock buffers_;
  PacketPool send_buffers_;
  Region buffers_region_;
  Region scratch_region_;
  std::vector<Region> heap_regions_;
  std::uint64_t heap_address_ = 0;
  std::uint32_t heap_key_ = 0;
  CompletionQueue completions_;
  ReceiveQueue receives_;
  std::vector<Link*> links_;
  std::vector<Link*> waiting_;
  std::vector<WorkSlot> slots_;
  std::size_t slots_used_ = 0;
};

}  // namespace railyard::verbs
