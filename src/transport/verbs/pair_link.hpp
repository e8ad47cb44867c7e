#pragma once

#include "base/fifo.hpp"
#include "transport/verbs/nic_queue.hpp"

namespace railyard::verbs {

/// A link over a queue pair. Requests gather in a chain, neighbours merge, and only the last of a chain and the large
/// ones ask for a completion.
class PairLink final : public Link {
 public:
  /// Completions find it by `number`.
  PairLink(NicQueue& queue, std::uint64_t number, int pe, Source source, CandidatePath::End peer);

  std::uint64_t number() const { return number_; }
  int pe() const { return pe_; }
  QueuePair& pair() { return *pair_; }
  const Source& source() const { return source_; }
  NicQueue& queue() const { return queue_; }

  /// Where the peer's heap lies, and its keys, which change when it grows.
  std::uint64_t remote_heap() const { return remote_heap_; }
  NicHeap::RemoteKeys remote_keys() const { return keys_; }

  std::string address() const override;
  std::string heap_key() const override;
  void connect(std::string_view address) override;
  void take_heap_key(std::string_view key) override;

  std::span<std::byte> take_packet() override;
  void send(std::span<std::byte> packet) override;
  void give_back(std::span<std::byte> packet) override { packets_.give_back(packet.data()); }

  bool has_key(const LocalBuffer& buffer) const override { return queue_.has_key(buffer); }
  bool has_remote_key(std::uint64_t place) const override { return remote_buffer(place) != nullptr; }
  void write_inline(std::uint64_t remote, const void* from, std::size_t bytes) override;
  void write_values(std::span<const detail::Request> requests, std::size_t bytes) override;
  void write(std::uint64_t remote, Local from, std::size_t bytes) override;
  void write_relaxed(std::uint64_t remote, Local from, std::size_t bytes) override;
  void read(std::uint64_t remote, Local to, std::size_t bytes) override;
  void atomic(std::uint64_t remote, WordUpdate update, Local old_word) override;
  void fence() override;
  std::vector<std::string> stop() override;
  void close() override;
  void reopen() override;
  std::string describe() const override;

  void ring_doorbell();
  void complete(const ibv_wc& completion);
  void fail_with(const ibv_wc& failed);

 private:
  struct Address {
    QueuePairAddress pair;
    std::uint64_t heap;
    std::uint32_t packet_bytes;
    bool reaches_heap;
    bool is_updater;
    bool places_writes_in_order;
  };

  struct SentPacket {
    std::uint64_t count;
    std::span<std::byte> bytes;
  };

  void start_pair();
  WorkSlot& add(ibv_wr_opcode opcode);
  WorkSlot& add(ibv_wr_opcode opcode, ibv_sge part);
  std::size_t append_values(std::span<const detail::Request> requests, std::size_t bytes);
  bool extends_inline(std::uint64_t remote, std::size_t bytes) const;
  void start_inline(std::uint64_t remote);
  void transfer(ibv_wr_opcode opcode, std::uint64_t remote, std::uint32_t key, ibv_sge part);
  bool continues_last(ibv_wr_opcode opcode, std::uint64_t address) const;
  const BufferKey* remote_buffer(std::uint64_t place) const;

  NicQueue& queue_;
  BufferQuota packets_;
  std::uint64_t number_;
  int pe_;
  Source source_;
  CandidatePath::End peer_;
  std::optional<ibv_gid> peer_gid_;
  std::unique_ptr<QueuePair> pair_;
  std::uint64_t remote_heap_ = 0;
  NicHeap::RemoteKeys keys_;
  std::vector<BufferKey> buffer_keys_;
  std::size_t packet_bytes_ = 0;  ///< That the peer can receive.
  WorkSlot* first_ = nullptr;
  WorkSlot* last_ = nullptr;
  bool may_merge_ = false;
  bool fence_next_ = false;
  std::uint64_t last_fetch_ = 0;
  Fifo<SentPacket> sent_;
};

}  // namespace railyard::verbs
