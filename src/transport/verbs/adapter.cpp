#include "transport/verbs/adapter.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "transport/verbs/link.hpp"

namespace railyard::verbs {
namespace {

constexpr std::size_t kPacketBytes = std::size_t{32} << 10;
constexpr unsigned kReceiveBuffers = 64;
constexpr std::size_t kSlots = 128;
constexpr std::uint64_t kReceive = std::uint64_t{1} << 63;

/// A failing queue pair completes each of its requests, so the completion queue must hold them all.
unsigned depth_for(const Device& device, std::size_t links) {
  constexpr std::size_t kLeast = 2 * Adapter::kSendBuffers;
  constexpr std::size_t kMost = 512;
  constexpr std::size_t kMostInAll = std::size_t{1} << 17;  // each costs the NIC memory
  const auto entries = static_cast<std::size_t>(device.limits().max_cqe) - kReceiveBuffers;
  const std::size_t depth = std::min({std::clamp(kMostInAll / links, kLeast, kMost), entries / links,
                                      static_cast<std::size_t>(device.limits().max_qp_wr)});
  if (depth < kLeast) {
    fail(ErrorKind::system,
         "{}: its queues are too short for {} peers; run fewer PEs, or use other NICs (RAILYARD_NICS)", device.name(),
         links);
  }
  return depth;
}

}  // namespace

Adapter::Adapter(const std::string& name, std::size_t links, std::span<std::byte> scratch, std::optional<int> node,
                 const AllocatePinned& allocate)
    : device_(name),
      depth_(depth_for(device_, links)),
      buffers_(allocate((kSendBuffers + kReceiveBuffers) * kPacketBytes, node)),
      send_buffers_(buffers_.bytes().first(kSendBuffers * kPacketBytes), kPacketBytes),
      buffers_region_(device_.register_local(buffers_.bytes())),
      scratch_region_(device_.register_local(scratch)),
      completions_(device_.make_completion_queue(static_cast<int>(depth_ * links + kReceiveBuffers))),
      receives_(device_.make_receive_queue(kReceiveBuffers)),
      slots_(kSlots) {
  for (unsigned index = 0; index < kReceiveBuffers; ++index) post_receive(index);
}

std::uint64_t Adapter::attach(Link& link) {
  links_.push_back(&link);
  return links_.size() - 1;
}

void Adapter::add_heap_region(std::byte* heap, Region region) {
  heap_address_ = reinterpret_cast<std::uintptr_t>(heap);
  heap_key_ = region->rkey;
  heap_regions_.push_back(std::move(region));
}

ibv_sge Adapter::part_of(Buffer buffer, std::size_t bytes) const {
  const auto length = static_cast<std::uint32_t>(bytes);
  if (buffer.region == Buffer::Region::heap) return {heap_address_ + buffer.offset, length, heap_regions_.back()->lkey};
  return {reinterpret_cast<std::uintptr_t>(scratch_region_->addr) + buffer.offset, length, scratch_region_->lkey};
}

ibv_sge Adapter::part_of(std::span<const std::byte> packet) const {
  return {reinterpret_cast<std::uintptr_t>(packet.data()), static_cast<std::uint32_t>(packet.size()),
          buffers_region_->lkey};
}

WorkSlot& Adapter::take_slot() {
  if (slots_used_ == slots_.size()) ring();
  return slots_[slots_used_++];
}

void Adapter::ring() {
  for (Link* link : waiting_) link->ring();
  waiting_.clear();
  slots_used_ = 0;
}

bool Adapter::poll(PacketReceiver& receiver) {
  std::array<ibv_wc, 32> completions;
  const int count = ibv_poll_cq(completions_.get(), completions.size(), completions.data());
  if (count < 0) device_.fail("poll for completions", EIO);
  for (const ibv_wc& completion : std::span(completions).first(count)) {
    if (completion.status != IBV_WC_SUCCESS) {
      for (const Link* link : links_) link->fail_if_own(completion);
      device_.fail(fmt::format("complete a request ({})", ibv_wc_status_str(completion.status)), EIO);
    }
    if ((completion.wr_id & kReceive) != 0) {
      const std::uint64_t index = completion.wr_id & ~kReceive;
      receiver.receive(receive_buffer(index).first(completion.byte_len));
      post_receive(index);
    } else {
      links_[completion.wr_id >> kCountBits]->complete(completion.wr_id);
    }
  }
  return count > 0;
}

std::span<std::byte> Adapter::receive_buffer(std::uint64_t index) const {
  return buffers_.bytes().subspan((kSendBuffers + index) * kPacketBytes, kPacketBytes);
}

void Adapter::post_receive(std::uint64_t index) {
  ibv_sge part = part_of(receive_buffer(index));
  ibv_recv_wr request{.wr_id = kReceive | index, .sg_list = &part, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  if (const int code = ibv_post_srq_recv(receives_.get(), &request, &refused); code != 0) {
    device_.fail("post a receive buffer", code);
  }
}

}  // namespace railyard::verbs
