#pragma once

#include <deque>

#include "transport/verbs/adapter.hpp"

namespace railyard::verbs {

/// What a peer needs to reach a heap.
struct HeapKey {
  std::uint64_t address;
  std::uint32_t key;
  bool reachable;
  bool updates;  ///< This NIC is the heap's updater.
};

/// The connection to one peer. Requests gather in a chain, neighbours merge, and only the last of a chain and the
/// large ones ask for a completion.
class Link final : public Connection, public OneSided {
 public:
  /// `peer` names the far end in messages.
  Link(Adapter& adapter, int port, int gid_index, std::string peer);

  Adapter& adapter() const { return adapter_; }
  const QueuePairAddress& address() const { return pair_.address(); }
  void connect(const QueuePairAddress& peer);
  void set_heap_key(const HeapKey& key);

  std::span<std::byte> take_packet() override { return adapter_.packets().take(); }
  void send(std::span<std::byte> packet) override;
  OneSided* one_sided() override { return remote_.reachable && adapter_.reaches_heap() ? this : nullptr; }
  std::string describe() const override;

  void write_inline(std::uint64_t remote, const void* from, std::size_t bytes) override;
  void write(std::uint64_t remote, Buffer from, std::size_t bytes) override;
  void read(std::uint64_t remote, Buffer to, std::size_t bytes) override;
  void atomic(std::uint64_t remote, WordUpdate update, Buffer old_word) override;
  void fence() override;

  void ring();
  void complete(std::uint64_t id);
  void fail_if_own(const ibv_wc& failed) const;

 private:
  struct SentPacket {
    std::uint64_t count;
    std::byte* buffer;
  };

  WorkSlot& add(ibv_wr_opcode opcode, ibv_sge part);
  void transfer(ibv_wr_opcode opcode, std::uint64_t remote, ibv_sge part);
  bool continues_last(ibv_wr_opcode opcode, std::uint64_t remote) const;

  Adapter& adapter_;
  std::uint64_t number_;
  std::string peer_;
  QueuePair pair_;
  HeapKey remote_{};
  WorkSlot* first_ = nullptr;
  WorkSlot* last_ = nullptr;
  bool may_merge_ = false;
  bool fence_next_ = false;
  std::uint64_t last_fetch_ = 0;
  std::deque<SentPacket> sent_;
};

}  // namespace railyard::verbs
