#include "transport/fabric/fabric_transport.hpp"

#include <array>
#include <deque>

#include "base/error.hpp"
#include "transport/fabric/endpoint.hpp"
#include "transport/packet_pool.hpp"

namespace railyard {
namespace {

constexpr std::size_t kPacketBytes = std::size_t{64} << 10;
constexpr std::size_t kSendBuffers = 32;
constexpr std::size_t kReceiveBuffers = 32;

class FabricTransport final : public Transport {
 public:
  FabricTransport(const std::map<int, std::string>& peers, const std::string& interface, std::optional<int> node,
                  const AllocatePinned& allocate)
      : buffers_(allocate((kSendBuffers + kReceiveBuffers) * kPacketBytes, node)),
        send_buffers_(buffers_.bytes().first(kSendBuffers * kPacketBytes), kPacketBytes),
        endpoint_(interface) {
    for (const auto& [pe, name] : peers) peers_.try_emplace(pe, *this, name);
    for (std::size_t index = 0; index < operations_.size(); ++index) {
      operations_[index].buffer = buffers_.data() + index * kPacketBytes;
      if (index >= kSendBuffers) post_receive(operations_[index]);
    }
  }

  std::string address_for(int /*pe*/) const override { return endpoint_.address(); }

  Connection& connect(int pe, std::string_view address) override {
    Peer& peer = peers_.at(pe);
    peer.address = endpoint_.add_peer(address);
    peer.name += fmt::format(" ({}), reached by TCP from {}", endpoint_.to_text(address), endpoint_.describe());
    return peer;
  }

  void ring() override {
    for (; !unsent_.empty(); unsent_.pop_front()) {
      Operation& send = *unsent_.front();
      const ssize_t result = fi_send(endpoint_.get(), send.buffer, send.bytes, nullptr, send.peer->address, &send);
      if (result == -FI_EAGAIN) return;
      if (result != 0) fail_on(send, result);
    }
  }

  bool poll(PacketReceiver& receiver) override {
    std::array<fi_cq_msg_entry, 32> entries;
    const ssize_t count = fi_cq_read(endpoint_.completions(), entries.data(), entries.size());
    if (count == -FI_EAVAIL) {
      fi_cq_err_entry failed{};
      endpoint_.check(fi_cq_readerr(endpoint_.completions(), &failed, 0), "read an error");
      fail_on(failed.op_context != nullptr ? *static_cast<Operation*>(failed.op_context) : Operation{}, failed.err);
    }
    if (count != -FI_EAGAIN) endpoint_.check(count, "poll for completions");
    for (const fi_cq_msg_entry& entry : std::span(entries).first(std::max<ssize_t>(count, 0))) {
      Operation& operation = *static_cast<Operation*>(entry.op_context);
      if (operation.peer != nullptr) {
        send_buffers_.give_back(operation.buffer);
      } else {
        operation.bytes = entry.len;
        operation.arrived = true;
      }
    }
    deliver(receiver);
    ring();
    return count > 0;
  }

 private:
  struct Peer final : Connection {
    Peer(FabricTransport& owner, std::string peer_name) : transport(owner), name(std::move(peer_name)) {}

    std::span<std::byte> take_packet() override { return transport.send_buffers_.take(); }
    void send(std::span<std::byte> packet) override { transport.send(*this, packet); }
    std::string describe() const override { return name; }

    FabricTransport& transport;
    std::string name;
    fi_addr_t address = FI_ADDR_NOTAVAIL;
  };

  struct Operation {
    fi_context2 context;
    std::byte* buffer;
    std::size_t bytes;
    const Peer* peer;  ///< Null for a receive.
    bool arrived;
  };

  void send(const Peer& peer, std::span<std::byte> packet) {
    Operation& operation = operations_[(packet.data() - buffers_.data()) / kPacketBytes];
    operation.bytes = packet.size();
    operation.peer = &peer;
    unsent_.push_back(&operation);
    ring();
  }

  /// Packets take buffers in the order that they were sent, but a short one may be complete before a long one.
  void deliver(PacketReceiver& receiver) {
    for (;; ++delivered_) {
      Operation& next = operations_[kSendBuffers + delivered_ % kReceiveBuffers];
      if (!std::exchange(next.arrived, false)) return;
      receiver.receive({next.buffer, next.bytes});
      post_receive(next);
    }
  }

  void post_receive(Operation& operation) {
    endpoint_.check(fi_recv(endpoint_.get(), operation.buffer, kPacketBytes, nullptr, FI_ADDR_UNSPEC, &operation),
                    "post a receive buffer");
  }

  [[noreturn]] void fail_on(const Operation& operation, long code) const {
    fail(ErrorKind::remote,
         "the connection to {} has failed: {}; check that the PE is alive and that no firewall is between the two, "
         "or set RAILYARD_IFACE",
         operation.peer != nullptr ? operation.peer->name : "a peer of " + endpoint_.describe(),
         endpoint_.error_text(code));
  }

  MemoryBlock buffers_;
  PacketPool send_buffers_;
  std::array<Operation, kSendBuffers + kReceiveBuffers> operations_{};
  fabric::Endpoint endpoint_;
  std::map<int, Peer> peers_;
  std::deque<Operation*> unsent_;
  std::uint64_t delivered_ = 0;
};

}  // namespace

std::unique_ptr<Transport> open_fabric(const std::map<int, std::string>& peers, const std::string& interface,
                                       std::optional<int> node, const AllocatePinned& allocate) {
  return std::make_unique<FabricTransport>(peers, interface, node, allocate);
}

}  // namespace railyard
