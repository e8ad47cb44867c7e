#include "transport/verbs/link.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace railyard::verbs {
namespace {

constexpr std::uint64_t kCountMask = (std::uint64_t{1} << Adapter::kCountBits) - 1;

/// A request from this size up reports its end, so that the watchdog sees a long transfer move.
constexpr std::size_t kLargeTransfer = std::size_t{1} << 20;
constexpr std::size_t kLargestTransfer = std::size_t{64} << 20;

}  // namespace

Link::Link(Adapter& adapter, int port, int gid_index, std::string peer)
    : adapter_(adapter),
      number_(adapter.attach(*this)),
      peer_(std::move(peer)),
      pair_(adapter.device(), adapter.shape(port, gid_index)) {
  limits.inline_bytes = pair_.inline_bytes();
  limits.transfer_bytes = std::min(pair_.largest_transfer(), kLargestTransfer);
  // Each packet buffer keeps a place in the queue, so that an answer never waits behind transfers.
  limits.in_flight = adapter.shape(port, gid_index).depth - Adapter::kSendBuffers;
}

void Link::connect(const QueuePairAddress& peer) {
  peer_ += fmt::format(" ({})", to_string(peer.gid));
  pair_.connect(peer);
}

void Link::set_heap_key(const HeapKey& key) {
  remote_ = key;
  limits.atomics = key.updates && adapter_.device().has_atomics();
  may_merge_ = false;
}

std::string Link::describe() const { return fmt::format("{}, reached from {}", peer_, pair_.describe()); }

void Link::send(std::span<std::byte> packet) {
  WorkSlot& slot = add(IBV_WR_SEND, adapter_.part_of(packet));
  if (packet.size() <= limits.inline_bytes) slot.request.send_flags |= IBV_SEND_INLINE;
  sent_.push_back({issued, packet.data()});
}

void Link::write_inline(std::uint64_t remote, const void* from, std::size_t bytes) {
  const bool merges = continues_last(IBV_WR_RDMA_WRITE, remote) && (last_->request.send_flags & IBV_SEND_INLINE) != 0 &&
                      last_->part.length + bytes <= limits.inline_bytes;
  if (!merges) {
    WorkSlot& slot = add(IBV_WR_RDMA_WRITE, {});
    slot.request.wr.rdma = {remote_.address + remote, remote_.key};
    slot.request.send_flags |= IBV_SEND_INLINE;
    slot.part.addr = reinterpret_cast<std::uintptr_t>(slot.inline_data.data());
  }
  std::memcpy(&last_->inline_data[last_->part.length], from, bytes);
  last_->part.length += bytes;
}

void Link::write(std::uint64_t remote, Buffer from, std::size_t bytes) {
  transfer(IBV_WR_RDMA_WRITE, remote, adapter_.part_of(from, bytes));
}

void Link::read(std::uint64_t remote, Buffer to, std::size_t bytes) {
  transfer(IBV_WR_RDMA_READ, remote, adapter_.part_of(to, bytes));
  last_fetch_ = issued;
}

void Link::atomic(std::uint64_t remote, WordUpdate update, Buffer old_word) {
  WorkSlot& slot = add(IBV_WR_ATOMIC_FETCH_AND_ADD, adapter_.part_of(old_word, sizeof(std::uint64_t)));
  set_atomic(slot.request, remote_.address + remote, remote_.key, update);
  last_fetch_ = issued;
}

void Link::fence() {
  may_merge_ = false;
  // Writes keep their order by themselves. Anything may overtake a read or an atomic.
  fence_next_ |= done < last_fetch_;
}

void Link::ring() {
  last_->request.send_flags |= IBV_SEND_SIGNALED;
  last_ = nullptr;
  may_merge_ = false;
  pair_.post(std::exchange(first_, nullptr)->request);
}

void Link::complete(std::uint64_t id) {
  done += (id - done) & kCountMask;
  for (; !sent_.empty() && sent_.front().count <= done; sent_.pop_front()) {
    adapter_.packets().give_back(sent_.front().buffer);
  }
}

void Link::fail_if_own(const ibv_wc& failed) const {
  if (failed.qp_num != address().number) return;
  fail(ErrorKind::remote,
       "the connection to {} has failed: {} (vendor code {:#x}); check that the PE is alive, both ports are up and "
       "the two addresses reach each other",
       describe(), ibv_wc_status_str(failed.status), failed.vendor_err);
}

WorkSlot& Link::add(ibv_wr_opcode opcode, ibv_sge part) {
  WorkSlot& slot = adapter_.take_slot();
  slot.part = part;
  slot.request = {.wr_id = number_ << Adapter::kCountBits | (++issued & kCountMask),
                  .sg_list = &slot.part,
                  .num_sge = 1,
                  .opcode = opcode,
                  .send_flags = std::exchange(fence_next_, false) ? unsigned{IBV_SEND_FENCE} : 0};
  if (last_ != nullptr) {
    last_->request.next = &slot.request;
  } else {
    first_ = &slot;
    adapter_.await_doorbell(*this);
  }
  last_ = &slot;
  may_merge_ = true;
  return slot;
}

void Link::transfer(ibv_wr_opcode opcode, std::uint64_t remote, ibv_sge part) {
  const bool merges = continues_last(opcode, remote) && (last_->request.send_flags & IBV_SEND_INLINE) == 0 &&
                      last_->part.lkey == part.lkey && last_->part.addr + last_->part.length == part.addr &&
                      std::size_t{last_->part.length} + part.length <= std::min(kLargeTransfer, limits.transfer_bytes);
  if (merges) {
    last_->part.length += part.length;
  } else {
    add(opcode, part).request.wr.rdma = {remote_.address + remote, remote_.key};
  }
  if (last_->part.length >= kLargeTransfer) last_->request.send_flags |= IBV_SEND_SIGNALED;
}

bool Link::continues_last(ibv_wr_opcode opcode, std::uint64_t remote) const {
  return may_merge_ && last_->request.opcode == opcode &&
         last_->request.wr.rdma.remote_addr + last_->part.length == remote_.address + remote;
}

}  // namespace railyard::verbs
