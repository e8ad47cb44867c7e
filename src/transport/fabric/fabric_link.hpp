#pragma once

#include <array>
#include <random>

#include "base/fifo.hpp"
#include "transport/buffer_pool.hpp"
#include "transport/fabric/fi_endpoint.hpp"

namespace railyard::fabric {

class FabricLink;

/// The provider owns `context` from the post until the completion.
struct Operation {
  enum class Kind : std::uint8_t { receive, send, write, read };

  fi_context2 context;
  Kind kind;
  bool is_finished;
  FabricLink* link;
  iovec local;
  void* descriptor;
  std::uint64_t remote;
  bool is_deferred;  ///< It is posted once the transfers before it have finished.
};

/// What the links of one endpoint share.
struct LinkResources {
  static constexpr std::size_t kPacketBytes = std::size_t{64} << 10;
  static constexpr std::size_t kSendBuffers = 32;

  Operation& send_of(const std::byte* packet) { return sends.at((packet - buffers) / kPacketBytes); }

  FiEndpoint& endpoint;
  std::byte* buffers;
  void* buffers_descriptor;
  BufferPool packets;
  std::byte* heap = nullptr;  ///< Null unless the provider reaches it.
  Registration heap_registration;
  void* scratch_descriptor = nullptr;
  bool target_moves_data = false;  ///< No NIC does, so a transfer advances only while its target polls.
  std::array<Operation, kSendBuffers> sends{};
  std::vector<FabricLink*> waiting;  ///< Links with operations that the provider has not taken yet.
};

/// A link to one address of an endpoint. No order is asked of transfers: each is finished once it is in the target's
/// memory, which providers without ordered writes, such as EFA's, can say too.
class FabricLink final : public Link {
 public:
  explicit FabricLink(LinkResources& resources);

  /// A random number that the peer puts in this link's packets. Those that lack it are dropped.
  std::uint32_t token() const { return token_; }

  std::string address() const override;
  std::string heap_key() const override;
  void connect(std::string_view address) override;
  void take_heap_key(std::string_view key) override;

  std::span<std::byte> take_packet() override { return packets_.take(); }
  void send(std::span<std::byte> packet) override;
  void give_back(std::span<std::byte> packet) override { packets_.give_back(packet.data()); }

  void write(std::uint64_t remote, Local from, std::size_t bytes) override;
  void read(std::uint64_t remote, Local to, std::size_t bytes) override;
  void read_behind_writes(Local to) override;
  std::vector<std::string> stop() override;
  std::string describe() const override;

  /// True if nothing is left for the provider to take.
  bool ring_doorbell();

  void complete(Operation& operation);

 private:
  static constexpr std::size_t kTransfersInFlight = 8;

  struct Address {
    std::uint32_t token;
    bool reaches_heap;
    bool keeps_packets_behind_writes;
  };

  Operation& add_transfer(Operation::Kind kind, std::uint64_t remote, Local local, std::size_t bytes);
  bool keeps_packets_behind_writes() const;
  void keep_target_awake(std::size_t transfer_bytes);
  void enqueue_packet(std::span<std::byte> packet);
  void enqueue(Operation& operation);
  bool post_all();
  ssize_t post(Operation& operation);

  LinkResources& resources_;
  BufferQuota packets_;
  fi_addr_t peer_ = FI_ADDR_NOTAVAIL;
  std::string peer_name_;
  std::uint32_t token_ = std::random_device()();
  std::uint32_t peer_token_ = 0;
  Registration peer_heap_;
  std::array<Operation, kTransfersInFlight> transfers_{};
  Fifo<Operation*> unposted_;
  bool is_waiting_ = false;
  std::size_t bytes_since_packet_ = 0;
};

}  // namespace railyard::fabric
