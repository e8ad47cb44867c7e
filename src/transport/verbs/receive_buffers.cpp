#include "transport/verbs/receive_buffers.hpp"

#include <algorithm>

namespace railyard::verbs {

ReceiveBuffers::ReceiveBuffers(const Device& device, const QueueSizes& sizes, std::optional<int> node,
                               AllocatePinned allocate)
    : device_(device), sizes_(sizes), node_(node), allocate_(std::move(allocate)) {
  if (sizes.shared_receives == 0) return;
  shared_ = device.make_receive_queue(sizes.shared_receives);
  supply(0, nullptr);
}

void ReceiveBuffers::supply(std::size_t link, ibv_qp* pair) {
  constexpr std::size_t kSharedBlock = 64;
  constexpr std::size_t kOwnBlockBytes = 4 * kOwnReceives * kLargestPacket;
  const std::size_t first = slots_.size();
  const std::size_t wanted = (link + 1) * kOwnReceives;
  if (shared_) {
    if (first >= std::min<std::size_t>(wanted, sizes_.shared_receives)) return;
    add_block(std::min(kSharedBlock, sizes_.shared_receives - first));
    for (std::size_t index = first; index < slots_.size(); ++index) post_or_fail(index, nullptr);
  } else {
    if (first < wanted) add_block(kOwnBlockBytes / sizes_.packet_bytes);
    for (std::size_t index = wanted - kOwnReceives; index < wanted; ++index) post_or_fail(index, pair);
  }
}

std::span<const std::byte> ReceiveBuffers::packet(const ibv_wc& completion) const {
  return {slots_[completion.wr_id & ~kMark].data, completion.byte_len};
}

void ReceiveBuffers::recycle(const ibv_wc& completion, ibv_qp* pair) {
  if (!shared_ && pair == nullptr) return;
  // A queue pair refuses it if it has just failed, which its link will learn.
  const int code = post(completion.wr_id & ~kMark, pair);
  if (code != 0 && pair != nullptr && shared_) device_.fail("post a receive buffer", code);
}

void ReceiveBuffers::add_block(std::size_t count) {
  const MemoryBlock& block = blocks_.emplace_back(allocate_(count * sizes_.packet_bytes, node_));
  const std::uint32_t key = regions_.emplace_back(device_.register_local(block.bytes()))->lkey;
  for (std::size_t index = 0; index < count; ++index)
    slots_.push_back({block.data() + index * sizes_.packet_bytes, key});
}

int ReceiveBuffers::post(std::uint64_t index, ibv_qp* pair) {
  const Slot& slot = slots_[index];
  ibv_sge part{reinterpret_cast<std::uintptr_t>(slot.data), static_cast<std::uint32_t>(sizes_.packet_bytes), slot.key};
  ibv_recv_wr request{.wr_id = kMark | index, .sg_list = &part, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  return shared_ ? ibv_post_srq_recv(shared_.get(), &request, &refused) : ibv_post_recv(pair, &request, &refused);
}

void ReceiveBuffers::post_or_fail(std::uint64_t index, ibv_qp* pair) {
  if (const int code = post(index, pair); code != 0) device_.fail("post a receive buffer", code);
}

}  // namespace railyard::verbs
