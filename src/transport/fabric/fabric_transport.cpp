#include "transport/fabric/fabric_transport.hpp"

#include <unordered_map>

#include "base/backoff.hpp"
#include "base/log.hpp"
#include "base/stopwatch.hpp"
#include "transport/active_messages/packet.hpp"
#include "transport/fabric/fabric_link.hpp"

namespace railyard {
namespace {

using fabric::FabricLink;
using fabric::LinkResources;
using fabric::Operation;

constexpr std::size_t kReceiveBuffers = 32;
constexpr std::size_t kSendBytes = LinkResources::kSendBuffers * LinkResources::kPacketBytes;

std::uint64_t sender_key(std::uint64_t pe, std::uint32_t token) { return pe << 32 | token; }

class FabricTransport final : public Transport {
 public:
  FabricTransport(const FabricChoice& choice, std::optional<int> node, const TransportParts& parts)
      : heap_(parts.heap),
        timeout_(parts.settings.timeout),
        discard_(parts.scratch.data()),
        buffers_(parts.allocate(kSendBytes + kReceiveBuffers * LinkResources::kPacketBytes, node)),
        resources_{
            endpoint_, buffers_.data(), nullptr, {buffers_.bytes().first(kSendBytes), LinkResources::kPacketBytes}},
        endpoint_(choice, parts.may_reach_heap ? heap_.gpu() : std::nullopt) {
    resources_.target_moves_data = choice.role != FabricChoice::Role::rail;
    resources_.buffers_descriptor = endpoint_.register_local(buffers_.bytes());
    if (parts.may_reach_heap && endpoint_.has_rma()) open_heap(parts);
    if (resources_.heap != nullptr && parts.needs_flush) open_loopback();
    post_receives();
  }

  Link& open(int pe, const CandidatePath& /*path*/) override {
    FabricLink& link = *links_.emplace_back(std::make_unique<FabricLink>(resources_));
    by_sender_[sender_key(pe, link.token())] = &link;
    return link;
  }

  void expose(std::size_t bytes) override {
    if (resources_.heap != nullptr && endpoint_.pins_pages()) register_host_heap(bytes);
  }

  void ring_doorbell() override {
    if (!resources_.waiting.empty()) std::erase_if(resources_.waiting, std::mem_fn(&FabricLink::ring_doorbell));
  }

  bool poll(PacketReceiver& receiver) override {
    const bool happened = reap();
    deliver(receiver);
    post_receives();
    return happened;
  }

  void poll_events() override {
    while (const std::optional<std::string> error = endpoint_.next_error()) {
      log(LogLevel::warning, fmt::format("{} reports: {}", endpoint_.describe(), *error));
    }
  }

  /// A finished write to a GPU may not be visible there yet; a read by the same NIC comes behind it.
  void flush_inbound() override {
    if (!loopback_) return;
    loopback_->read(0, Local::at(discard_), sizeof(std::uint64_t));
    Stopwatch waited;
    for (Backoff backoff; loopback_->has_unfinished(); reap() ? backoff.reset() : backoff.wait()) {
      if (!loopback_->has_failed() && (backoff.spinning() || waited.elapsed() < timeout_)) continue;
      fail(ErrorKind::system, "{} cannot read this PE's own heap: {}; set RAILYARD_NET_GDR_LEVEL=LOC",
           endpoint_.describe(), loopback_->has_failed() ? loopback_->cause : "no answer");
    }
  }

 private:
  void open_loopback() {
    FabricLink& link = loopback_.emplace(resources_);
    link.connect(link.address());
    link.take_heap_key(link.heap_key());  // A GPU's heap is registered whole, so this key lasts.
    flush_inbound();
  }

  bool reap() {
    std::array<fi_cq_msg_entry, 32> entries;
    const ssize_t count = fi_cq_read(endpoint_.completions(), entries.data(), entries.size());
    if (count == -FI_EAVAIL) {
      take_error();
    } else if (count != -FI_EAGAIN) {
      endpoint_.check(count, "poll for completions");
    }
    for (const fi_cq_msg_entry& entry : std::span(entries).first(std::max<ssize_t>(count, 0))) {
      Operation& operation = *static_cast<Operation*>(entry.op_context);
      operation.kind == Operation::Kind::receive ? arrive(operation, entry.len) : operation.link->complete(operation);
    }
    ring_doorbell();
    return count > 0;
  }

  void open_heap(const TransportParts& parts) {
    resources_.scratch_descriptor = endpoint_.register_local(parts.scratch);
    if (heap_.on_gpu()) {
      resources_.heap_registration = endpoint_.register_remote(heap_.bytes(), heap_.gpu());
    } else {
      register_host_heap(endpoint_.pins_pages() ? parts.exposed : heap_.bytes().size());
    }
    resources_.heap = heap_.bytes().data();
  }

  void register_host_heap(std::size_t bytes) {
    if (endpoint_.pins_pages()) heap_.make_resident(bytes);
    resources_.heap_registration = endpoint_.register_remote(heap_.bytes().first(bytes), std::nullopt);
  }

  void take_error() {
    fi_cq_err_entry failed{};
    endpoint_.check(fi_cq_readerr(endpoint_.completions(), &failed, 0), "read an error");
    auto* const operation = static_cast<Operation*>(failed.op_context);
    // Neither of the first two names a peer. If one of ours is behind it, what waits on that peer fails in its turn.
    if (operation == nullptr) return log(LogLevel::info, "libfabric reports: " + endpoint_.error_text(failed.err));
    if (operation->kind == Operation::Kind::receive) return arrive(*operation, 0);
    operation->link->fail(Link::Health::broken, endpoint_.error_text(failed.err));
    if (operation->kind == Operation::Kind::send) operation->link->complete(*operation);
  }

  static void arrive(Operation& receive, std::size_t bytes) {
    receive.local.iov_len = bytes;
    receive.is_finished = true;
  }

  /// Packets take buffers in the order that they were sent, but a short one may be complete before a long one.
  void deliver(PacketReceiver& receiver) {
    while (delivered_ < posted_ && receives_.at(delivered_ % kReceiveBuffers).is_finished) {
      const iovec& packet = receives_.at(delivered_++ % kReceiveBuffers).local;
      const auto& header = *static_cast<const packet::Header*>(packet.iov_base);
      if (packet.iov_len < sizeof header) continue;
      const auto sender = by_sender_.find(sender_key(header.sender, header.token));
      if (sender == by_sender_.end() || sender->second->has_failed()) continue;
      ++sender->second->counts.packets_received;
      receiver.receive(static_cast<int>(header.sender),
                       {static_cast<const std::byte*>(packet.iov_base), packet.iov_len});
    }
  }

  /// Slingshot refuses buffers for a while when it is flooded.
  void post_receives() {
    for (; posted_ < delivered_ + kReceiveBuffers; ++posted_) {
      const std::size_t index = posted_ % kReceiveBuffers;
      std::byte* const buffer = buffers_.data() + kSendBytes + index * LinkResources::kPacketBytes;
      Operation& receive = receives_.at(index) = {.kind = Operation::Kind::receive, .local = {buffer}};
      const ssize_t result = fi_recv(endpoint_.get(), buffer, LinkResources::kPacketBytes,
                                     resources_.buffers_descriptor, FI_ADDR_UNSPEC, &receive);
      if (result == -FI_EAGAIN) return;
      endpoint_.check(result, "post a receive buffer");
    }
  }

  HeapMemory& heap_;
  Seconds timeout_;
  std::byte* discard_;
  MemoryBlock buffers_;
  std::array<Operation, kReceiveBuffers> receives_{};
  LinkResources resources_;
  std::vector<std::unique_ptr<FabricLink>> links_;
  std::unordered_map<std::uint64_t, FabricLink*> by_sender_;
  std::optional<FabricLink> loopback_;
  std::uint64_t posted_ = 0;
  std::uint64_t delivered_ = 0;
  fabric::FiEndpoint endpoint_;  ///< Last, so that it closes while the operations that it holds still exist.
};

}  // namespace

std::unique_ptr<Transport> open_fabric(const FabricChoice& choice, std::optional<int> node,
                                       const TransportParts& parts) {
  try {
    return std::make_unique<FabricTransport>(choice, node, parts);
  } catch (const Error& error) {
    if (!parts.may_reach_heap) throw;
    // A new endpoint, since one that was opened for a GPU may call its runtime even for host memory.
    TransportParts staged = parts;
    staged.may_reach_heap = false;
    auto transport = std::make_unique<FabricTransport>(choice, node, staged);
    log(LogLevel::warning, fmt::format("data is staged through host memory, since {}", error.what()));
    return transport;
  }
}

}  // namespace railyard
