#include "transport/verbs/pair_link.hpp"

#include <algorithm>
#include <cstring>

#include "base/bytes.hpp"

namespace railyard::verbs {
namespace {

constexpr std::uint64_t kOneCount = std::uint64_t{1} << NicQueue::kCountShift;
constexpr std::uint64_t kCountMask = ~std::uint64_t{0} >> NicQueue::kCountShift;

/// A request from this size up reports its end, so that the watchdog sees a long transfer move.
constexpr std::size_t kLargeTransfer = std::size_t{1} << 20;
constexpr std::size_t kLargestTransfer = std::size_t{64} << 20;

}  // namespace

PairLink::PairLink(NicQueue& queue, std::uint64_t number, int pe, Source source, CandidatePath::End peer)
    : queue_(queue), packets_(queue.packets()), number_(number), pe_(pe), source_(source), peer_(std::move(peer)) {
  shared_room = &queue.room();
  limits.ordered = true;
  start_pair();
}

void PairLink::start_pair() {
  queue_.renew_pair(*this, pair_, source_);
  limits.inline_bytes = pair_->inline_bytes();
  limits.transfer_bytes = std::min(pair_->largest_transfer(), kLargestTransfer);
  // Each packet buffer keeps a place in the queue, so that an answer never waits behind transfers.
  limits.in_flight = queue_.sizes().depth - kSendBuffers;
}

std::string PairLink::address() const {
  const NicHeap& heap = queue_.heap();
  return to_bytes(Address{pair_->address(), heap.address(), static_cast<std::uint32_t>(queue_.sizes().packet_bytes),
                          heap.is_reached(), queue_.is_updater(), queue_.device().places_writes_in_order()});
}

std::string PairLink::heap_key() const {
  return to_bytes(queue_.heap().remote_keys()) + to_bytes(queue_.symmetric_keys());
}

void PairLink::connect(std::string_view address) {
  const auto peer = from_bytes<Address>(address);
  peer_gid_ = peer.pair.gid;
  remote_heap_ = peer.heap;
  packet_bytes_ = std::min<std::size_t>(peer.packet_bytes, kLargestPacket);
  limits.one_sided = peer.reaches_heap && queue_.heap().is_reached();
  limits.atomics = limits.one_sided && peer.is_updater && queue_.heap().sends_atomics();
  limits.writes_may_pass = !peer.places_writes_in_order && !queue_.settings().ordered_writes;
  pair_->connect(peer.pair);
}

void PairLink::take_heap_key(std::string_view key) {
  keys_ = from_bytes<NicHeap::RemoteKeys>(key.substr(0, sizeof keys_));
  buffer_keys_ = vector_from_bytes<BufferKey>(key.substr(sizeof keys_));
  may_merge_ = false;
}

const BufferKey* PairLink::remote_buffer(std::uint64_t place) const {
  const auto found = std::ranges::find(buffer_keys_, slot_of(place), &BufferKey::slot);
  return found != buffer_keys_.end() ? &*found : nullptr;
}

std::string PairLink::describe() const {
  return fmt::format("{} to {}:{}, GID {}{}", pair_->describe(), peer_.nic, peer_.port, peer_.gid_index.value_or(0),
                     peer_gid_ ? fmt::format(" ({})", to_string(*peer_gid_)) : "");
}

std::span<std::byte> PairLink::take_packet() {
  const std::span<std::byte> buffer = packets_.take();
  return buffer.empty() ? buffer : buffer.first(packet_bytes_);
}

void PairLink::send(std::span<std::byte> packet) {
  WorkSlot& slot = add(IBV_WR_SEND, queue_.sge_for(packet));
  if (packet.size() <= limits.inline_bytes) slot.request.send_flags |= IBV_SEND_INLINE;
  sent_.push_back({issued, packet});
  ++counts.packets_sent;
  counts.bytes_sent += packet.size();
}

void PairLink::write_inline(std::uint64_t remote, const void* from, std::size_t bytes) {
  if (!extends_inline(remote, bytes)) start_inline(remote);
  std::memcpy(&last_->inline_data[last_->part.length], from, bytes);
  last_->part.length += bytes;
  counts.bytes_sent += bytes;
}

void PairLink::write_values(std::span<const detail::Request> requests, std::size_t bytes) {
  counts.bytes_sent += requests.size() * bytes;
  while (!requests.empty()) {
    if (!extends_inline(requests[0].remote, bytes)) start_inline(requests[0].remote);
    requests = requests.subspan(append_values(requests, bytes));
  }
}

/// Adds values to the last request, and to new ones while there are slots. Returns how many. This is the proxy's
/// hottest loop, so all that it needs is in local variables, and it is not inlined, so that they stay in registers.
[[gnu::noinline]] std::size_t PairLink::append_values(std::span<const detail::Request> requests, std::size_t bytes) {
  const std::uint64_t heap = remote_heap_;
  const std::uint32_t key = keys_.strict;
  const std::size_t fullest = limits.inline_bytes - bytes;
  WorkSlot* slot = last_;
  // If another link has taken the next slot, the caller starts a request in a later one.
  const std::span<WorkSlot> unused = queue_.slots_left();
  const WorkSlot* const last_slot = unused.data() == slot + 1 ? slot + unused.size() : slot;
  std::uint64_t id = slot->request.wr_id;
  std::size_t length = slot->part.length;
  auto next = requests.begin();
  for (std::uint64_t end = next->remote; next != requests.end(); ++next) {
    if (next->remote == end && length <= fullest) {
      std::memcpy(&slot->inline_data[length], &next->local, detail::kRequestValueBytes);
      length += bytes;
      end += bytes;
      continue;
    }
    if (slot == last_slot) break;
    end = next->remote;
    slot->part.length = length;
    slot->request.next = &(slot + 1)->request;
    ++slot;
    slot->request.wr_id = id += kOneCount;
    slot->request.opcode = IBV_WR_RDMA_WRITE;
    slot->request.send_flags = IBV_SEND_INLINE;
    slot->request.wr.rdma.remote_addr = heap + end;
    slot->request.wr.rdma.rkey = key;
    std::memcpy(slot->inline_data.data(), &next->local, detail::kRequestValueBytes);
    length = bytes;
    end += bytes;
  }
  slot->part.length = length;
  const std::size_t added = (id - last_->request.wr_id) >> NicQueue::kCountShift;
  last_ = slot;
  issued += added;
  queue_.take_slots(added);
  return next - requests.begin();
}

void PairLink::write(std::uint64_t remote, Local from, std::size_t bytes) {
  transfer(IBV_WR_RDMA_WRITE, remote, keys_.strict, queue_.sge_for(from, bytes));
  counts.bytes_sent += bytes;
}

void PairLink::write_relaxed(std::uint64_t remote, Local from, std::size_t bytes) {
  transfer(IBV_WR_RDMA_WRITE, remote, keys_.relaxed, queue_.sge_for(from, bytes));
  counts.bytes_sent += bytes;
}

void PairLink::read(std::uint64_t remote, Local to, std::size_t bytes) {
  transfer(IBV_WR_RDMA_READ, remote, keys_.strict, queue_.sge_for(to, bytes));
  counts.bytes_read += bytes;
  last_fetch_ = issued;
}

void PairLink::atomic(std::uint64_t remote, WordUpdate update, Local old_word) {
  WorkSlot& slot = add(IBV_WR_ATOMIC_FETCH_AND_ADD, queue_.sge_for(old_word, sizeof(std::uint64_t)));
  set_atomic(slot.request, remote_heap_ + remote, keys_.strict, update);
  last_fetch_ = issued;
}

void PairLink::fence() {
  may_merge_ = false;
  // Anything may overtake a read or an atomic.
  fence_next_ |= done < last_fetch_;
}

std::vector<std::string> PairLink::stop() {
  pair_->stop();
  std::vector<std::string> packets;
  for (; !sent_.empty(); sent_.pop_front()) {
    const std::span<std::byte> bytes = sent_.front().bytes;
    packets.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    give_back(bytes);
  }
  return packets;
}

void PairLink::close() {
  Link::close();
  queue_.room() += static_cast<std::int64_t>(issued - done);
}

void PairLink::reopen() {
  start_pair();
  Link::reopen();
  done = issued;
  fence_next_ = false;
}

void PairLink::ring_doorbell() {
  last_->request.send_flags |= IBV_SEND_SIGNALED;
  last_->request.next = nullptr;
  last_ = nullptr;
  may_merge_ = false;
  if (has_failed()) return;
  ++counts.doorbells;
  if (const int code = pair_->post(first_->request); code != 0) {
    fail(Health::broken, "a request cannot be posted: " + errno_text(code));
  }
}

void PairLink::complete(const ibv_wc& completion) {
  const std::uint64_t finished = ((completion.wr_id >> NicQueue::kCountShift) - done) & kCountMask;
  if (counts_are_final || finished - 1 >= issued - done) return;  // it is of a queue pair that has been closed
  if (completion.status != IBV_WC_SUCCESS) return fail_with(completion);
  done += finished;
  queue_.room() += static_cast<std::int64_t>(finished);
  for (; !sent_.empty() && sent_.front().count <= done; sent_.pop_front()) give_back(sent_.front().bytes);
}

void PairLink::fail_with(const ibv_wc& failed) {
  if (has_failed()) return;
  constexpr std::array kRefusals{IBV_WC_LOC_LEN_ERR, IBV_WC_LOC_PROT_ERR, IBV_WC_LOC_ACCESS_ERR, IBV_WC_REM_INV_REQ_ERR,
                                 IBV_WC_REM_ACCESS_ERR};
  fail(std::ranges::count(kRefusals, failed.status) != 0 ? Health::refused : Health::broken,
       fmt::format("{} (vendor code {:#x}){}", ibv_wc_status_str(failed.status), failed.vendor_err,
                   port_is_down ? ", as the port is down" : ""));
}

WorkSlot& PairLink::add(ibv_wr_opcode opcode, ibv_sge part) {
  WorkSlot& slot = add(opcode);
  slot.part = part;
  queue_.note_outside_data();
  return slot;
}

WorkSlot& PairLink::add(ibv_wr_opcode opcode) {
  if (queue_.slots_left().empty()) queue_.ring_doorbell();
  WorkSlot& slot = queue_.slots_left().front();
  queue_.take_slots(1);
  slot.request.wr_id = ++issued << NicQueue::kCountShift | number_;
  slot.request.opcode = opcode;
  slot.request.send_flags = std::exchange(fence_next_, false) ? unsigned{IBV_SEND_FENCE} : 0;
  if (last_ != nullptr) {
    last_->request.next = &slot.request;
  } else {
    first_ = &slot;
    queue_.list_for_doorbell(*this);
  }
  last_ = &slot;
  may_merge_ = true;
  return slot;
}

bool PairLink::extends_inline(std::uint64_t remote, std::size_t bytes) const {
  return continues_last(IBV_WR_RDMA_WRITE, remote_heap_ + remote) &&
         (last_->request.send_flags & IBV_SEND_INLINE) != 0 && last_->part.length + bytes <= limits.inline_bytes;
}

void PairLink::start_inline(std::uint64_t remote) {
  WorkSlot& slot = add(IBV_WR_RDMA_WRITE);
  slot.request.wr.rdma = {remote_heap_ + remote, keys_.strict};
  slot.request.send_flags |= IBV_SEND_INLINE;
  slot.part.length = 0;
}

void PairLink::transfer(ibv_wr_opcode opcode, std::uint64_t remote, std::uint32_t key, ibv_sge part) {
  std::uint64_t address = remote_heap_ + remote;
  if (is_in_buffer(remote)) [[unlikely]] {
    address = remote_buffer(remote)->address + offset_of(remote);
    key = remote_buffer(remote)->key;
  }
  const bool merges = continues_last(opcode, address) && last_->request.wr.rdma.rkey == key &&
                      (last_->request.send_flags & IBV_SEND_INLINE) == 0 && last_->part.lkey == part.lkey &&
                      last_->part.addr + last_->part.length == part.addr &&
                      std::size_t{last_->part.length} + part.length <= std::min(kLargeTransfer, limits.transfer_bytes);
  if (merges) {
    last_->part.length += part.length;
  } else {
    add(opcode, part).request.wr.rdma = {address, key};
  }
  if (last_->part.length >= kLargeTransfer) last_->request.send_flags |= IBV_SEND_SIGNALED;
}

bool PairLink::continues_last(ibv_wr_opcode opcode, std::uint64_t address) const {
  return may_merge_ && last_->request.opcode == opcode &&
         last_->request.wr.rdma.remote_addr + last_->part.length == address;
}

}  // namespace railyard::verbs
