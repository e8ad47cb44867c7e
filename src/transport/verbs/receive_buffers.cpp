#include "transport/verbs/receive_buffers.hpp"

#include <algorithm>

namespace railyard::verbs {

ReceiveBuffers::ReceiveBuffers(const Device& device, std::optional<int> node, AllocatePinned allocate)
    : device_(device), node_(node), allocate_(std::move(allocate)) {
  if (device.limits().max_srq == 0) return;
  const unsigned count = std::min(kShared, static_cast<unsigned>(device.limits().max_srq_wr));
  shared_ = device.make_receive_queue(count);
  add(count, nullptr);
}

void ReceiveBuffers::supply(ibv_qp* pair) {
  if (!shared_) add(kEach, pair);
}

std::span<const std::byte> ReceiveBuffers::packet(const ibv_wc& completion) const {
  return {slots_[completion.wr_id & ~kMark].data, completion.byte_len};
}

void ReceiveBuffers::recycle(const ibv_wc& completion, bool pair_is_good) {
  if (!shared_ && !pair_is_good) return;
  const int code = post(completion.wr_id & ~kMark);
  if (code != 0 && pair_is_good && shared_) device_.fail("post a receive buffer", code);
}

void ReceiveBuffers::add(unsigned count, ibv_qp* pair) {
  const MemoryBlock& block = blocks_.emplace_back(allocate_(count * kPacketBytes, node_));
  const std::uint32_t key = regions_.emplace_back(device_.register_local(block.bytes()))->lkey;
  for (unsigned index = 0; index < count; ++index) {
    slots_.push_back({block.data() + index * kPacketBytes, key, pair});
    if (const int code = post(slots_.size() - 1); code != 0) device_.fail("post a receive buffer", code);
  }
}

int ReceiveBuffers::post(std::uint64_t index) {
  const Slot& slot = slots_[index];
  ibv_sge part{reinterpret_cast<std::uintptr_t>(slot.data), kPacketBytes, slot.key};
  ibv_recv_wr request{.wr_id = kMark | index, .sg_list = &part, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  return shared_ ? ibv_post_srq_recv(shared_.get(), &request, &refused) : ibv_post_recv(slot.pair, &request, &refused);
}

}  // namespace railyard::verbs
