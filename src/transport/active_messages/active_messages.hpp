#pragma once

#include <memory>
#include <vector>

#include "base/fifo.hpp"
#include "transport/active_messages/packet.hpp"
#include "transport/own_heap.hpp"

namespace railyard {

/// Carries packets to one peer, once each and in order.
class PacketPath {
 public:
  /// Empty while none can be sent. Each one taken must be sent, as its front part, before the next is taken.
  virtual std::span<std::byte> take_packet() = 0;
  virtual void send(std::span<std::byte> packet) = 0;

 protected:
  ~PacketPath() = default;
};

/// Delivery by message, both ends of it: operations travel many to a numbered packet, and the target applies each
/// once, in order. No call blocks, so two PEs that flood each other cannot deadlock: one that finds no room
/// returns 0 or false, and the answers that a target owes wait in a queue.
class Messenger final : public PacketReceiver {
 public:
  Messenger(int me, int pe_count, OwnHeap& heap) : me_(me), heap_(heap), peers_(pe_count) {}

  /// Comes before all else for that PE.
  void attach(int pe, PacketPath& path) { peers_[pe] = std::make_unique<Peer>(Peer{&path}); }

  /// These two return how many bytes they took on. A put's source is free after the next send_all().
  std::size_t put(int pe, std::uint64_t remote, Local from, std::size_t bytes, bool wants_ack);
  std::size_t get(int pe, std::uint64_t remote, Local to, std::size_t bytes);

  /// `old_word` may be null.
  bool atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word);

  /// Makes the target flush its NICs' writes before it applies what follows.
  bool flush(int pe);

  /// Keeps the next put from merging with the last.
  void fence(int pe) { peers_[pe]->last_put = nullptr; }

  /// All that was asked of `pe` so far is done once acked(pe) reaches numbered(pe).
  std::uint64_t numbered(int pe) const { return peers_[pe]->numbered; }
  const std::uint64_t& acked(int pe) const { return peers_[pe]->acked; }

  /// Hands the open packets to their paths, with the answers that fit.
  void send_all();

  bool owes_answers() const { return !owed_.empty(); }

  /// Whether a peer waits for data. A bare ack can wait a moment for a packet to ride in.
  bool owes_data() const { return owes_data_; }

  void receive(std::span<const std::byte> bytes) override;

 private:
  struct Landing {
    Local to;
    std::size_t bytes;
  };

  struct Answer {
    enum class Kind : std::uint8_t { heap, word, ack } kind;
    std::uint64_t value;  ///< A heap offset, the word, or a packet's number.
    std::size_t bytes = 0;
  };

  struct Peer {
    PacketPath* path;
    std::span<std::byte> open;
    std::size_t used = 0;
    bool listed = false;
    packet::Record* last_put = nullptr;
    std::uint64_t numbered = 0;
    std::uint64_t acked = 0;
    std::uint64_t applied = 0;
    Fifo<Landing> landings;
    Fifo<Answer> answers;
  };

  static packet::Header& header_of(const Peer& peer) { return *reinterpret_cast<packet::Header*>(peer.open.data()); }
  static std::size_t room_in(const Peer& peer) { return peer.open.size() - peer.used - sizeof(packet::Record); }

  bool make_room(Peer& peer, std::size_t payload);
  bool make_room_for_request(Peer& peer, std::size_t payload);
  static std::byte* append(Peer& peer, packet::Record record, std::size_t payload);
  bool merge(Peer& peer, std::uint64_t remote, Local from, std::size_t bytes);
  void send(Peer& peer);

  void apply(Peer& peer, const packet::Record& record, const std::byte* payload);
  void land(Peer& peer, const std::byte* data, std::size_t bytes);
  void owe(Peer& peer, Answer answer);
  bool answer(Peer& peer);

  int me_;
  OwnHeap& heap_;
  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<Peer*> open_;
  std::vector<Peer*> owed_;
  bool owes_data_ = false;
};

}  // namespace railyard
