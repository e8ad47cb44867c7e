#include "transport/fabric/fabric_link.hpp"

#include <rdma/fi_rma.h>

#include "transport/active_messages/packet.hpp"

namespace railyard::fabric {
namespace {

/// Below this, the two copies of a message cost less than a transfer's own round trip.
constexpr std::size_t kLeastTransfer = std::size_t{32} << 10;
constexpr std::size_t kLeastTransferOverTcp = std::size_t{48} << 10;

/// The watchdog sees a long transfer move only as its parts finish.
constexpr std::size_t kLargestTransfer = std::size_t{16} << 20;

/// On a fast link, these take less time than an idle target polls for.
constexpr std::size_t kBytesBetweenPackets = std::size_t{2} << 20;

}  // namespace

FabricLink::FabricLink(LinkResources& resources) : resources_(resources), packets_(resources.packets) {
  limits.any_memory = !resources.endpoint.needs_local_keys();
  limits.least_bytes = resources.target_moves_data ? kLeastTransferOverTcp : kLeastTransfer;
  limits.transfer_bytes = std::min(resources.endpoint.largest_transfer(),
                                   resources.target_moves_data ? kBytesBetweenPackets : kLargestTransfer);
  limits.in_flight = kTransfersInFlight;
}

std::string FabricLink::address() const {
  return to_bytes(Address{token_, resources_.heap != nullptr, keeps_packets_behind_writes()}) +
         resources_.endpoint.address();
}

std::string FabricLink::heap_key() const {
  return to_bytes(Registration{nullptr, resources_.heap_registration.key, resources_.heap_registration.address});
}

void FabricLink::connect(std::string_view address) {
  const auto peer = from_bytes<Address>(address.substr(0, sizeof(Address)));
  address.remove_prefix(sizeof peer);
  peer_ = resources_.endpoint.add_peer(address);
  peer_name_ = " to " + resources_.endpoint.to_text(address);
  peer_token_ = peer.token;
  limits.one_sided = peer.reaches_heap && resources_.heap != nullptr;
  limits.packets_follow_writes = peer.keeps_packets_behind_writes && keeps_packets_behind_writes();
}

/// A NIC may place a write's data after a later packet's, even if it has sent them in order.
bool FabricLink::keeps_packets_behind_writes() const {
  return resources_.target_moves_data && resources_.endpoint.sends_after_writes();
}

void FabricLink::take_heap_key(std::string_view key) { peer_heap_ = from_bytes<Registration>(key); }

void FabricLink::send(std::span<std::byte> packet) {
  reinterpret_cast<packet::Header*>(packet.data())->token = peer_token_;
  ++counts.packets_sent;
  counts.bytes_sent += packet.size();
  enqueue_packet(packet);
}

/// A transfer leaves no completion at its target, which would think itself idle and go to sleep in the middle of a
/// stream. An empty packet leaves one, and is then dropped.
void FabricLink::keep_target_awake(std::size_t transfer_bytes) {
  bytes_since_packet_ += transfer_bytes;
  if (!resources_.target_moves_data || bytes_since_packet_ < kBytesBetweenPackets) return;
  if (const std::span<std::byte> packet = packets_.take(); !packet.empty()) enqueue_packet(packet.first(0));
}

void FabricLink::enqueue_packet(std::span<std::byte> packet) {
  bytes_since_packet_ = 0;
  enqueue(resources_.send_of(packet.data()) = {.kind = Operation::Kind::send,
                                               .link = this,
                                               .local = {packet.data(), packet.size()},
                                               .descriptor = resources_.buffers_descriptor});
}

void FabricLink::write(std::uint64_t remote, Local from, std::size_t bytes) {
  counts.bytes_sent += bytes;
  enqueue(add_transfer(Operation::Kind::write, remote, from, bytes));
  keep_target_awake(bytes);
}

void FabricLink::read(std::uint64_t remote, Local to, std::size_t bytes) {
  counts.bytes_read += bytes;
  enqueue(add_transfer(Operation::Kind::read, remote, to, bytes));
  keep_target_awake(bytes);
}

void FabricLink::read_behind_writes(Local to) {
  if (!has_unfinished()) return read(0, to, sizeof(std::uint64_t));
  counts.bytes_read += sizeof(std::uint64_t);
  add_transfer(Operation::Kind::read, 0, to, sizeof(std::uint64_t)).is_deferred = true;
}

/// libfabric cannot stop what the provider has taken, so a link that was in use is never replaced.
std::vector<std::string> FabricLink::stop() {
  for (; !unposted_.empty(); unposted_.pop_front()) {
    if (unposted_.front()->kind == Operation::Kind::send) complete(*unposted_.front());
  }
  return {};
}

std::string FabricLink::describe() const { return resources_.endpoint.describe() + peer_name_; }

bool FabricLink::ring_doorbell() {
  is_waiting_ = !post_all();
  return !is_waiting_;
}

bool FabricLink::post_all() {
  for (; !unposted_.empty() && !has_failed(); unposted_.pop_front()) {
    const ssize_t result = post(*unposted_.front());
    if (result == -FI_EAGAIN) return false;
    if (result != 0) {
      fail(Health::broken, resources_.endpoint.error_text(result));
      break;
    }
    ++counts.doorbells;
  }
  return true;
}

void FabricLink::complete(Operation& operation) {
  if (operation.kind == Operation::Kind::send)
    return packets_.give_back(static_cast<std::byte*>(operation.local.iov_base));
  operation.is_finished = true;
  while (has_unfinished() && transfers_.at(done % kTransfersInFlight).is_finished) ++done;
  Operation& next = transfers_.at(done % kTransfersInFlight);
  if (has_unfinished() && std::exchange(next.is_deferred, false)) enqueue(next);
}

Operation& FabricLink::add_transfer(Operation::Kind kind, std::uint64_t remote, Local local, std::size_t bytes) {
  return transfers_.at(issued++ % kTransfersInFlight) = {
             .kind = kind,
             .link = this,
             .local = {local.is_heap() ? resources_.heap + local.offset() : local.pointer(), bytes},
             .descriptor = local.is_heap() ? resources_.heap_registration.descriptor : resources_.scratch_descriptor,
             .remote = peer_heap_.address + remote};
}

void FabricLink::enqueue(Operation& operation) {
  unposted_.push_back(&operation);
  if (!is_waiting_ && !ring_doorbell()) resources_.waiting.push_back(this);
}

ssize_t FabricLink::post(Operation& operation) {
  fid_ep* const endpoint = resources_.endpoint.get();
  if (operation.kind != Operation::Kind::send) {
    const fi_rma_iov remote{operation.remote, operation.local.iov_len, peer_heap_.key};
    const fi_msg_rma message{&operation.local, &operation.descriptor, 1, peer_, &remote, 1, &operation};
    return operation.kind == Operation::Kind::read
               ? fi_readmsg(endpoint, &message, FI_COMPLETION)
               : fi_writemsg(endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
  }
  // The peer acknowledges packets itself, so the provider need only say when the buffer is free.
  const fi_msg message{&operation.local, &operation.descriptor, 1, peer_, &operation};
  return fi_sendmsg(endpoint, &message, FI_COMPLETION | FI_INJECT_COMPLETE);
}

}  // namespace railyard::fabric
