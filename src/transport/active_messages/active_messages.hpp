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
  /// Empty while none can be sent. A prefix of each buffer must be sent before the next is taken.
  virtual std::span<std::byte> take_packet() = 0;
  virtual void send(std::span<std::byte> packet) = 0;

 protected:
  ~PacketPath() = default;
};

/// Both ends of the active-message protocol: operations travel many to a numbered packet, and the target applies each
/// once, in order. No call blocks, so two PEs that flood each other cannot deadlock: one that finds no room
/// returns 0 or false, and the replies that a target owes wait in a queue.
class ActiveMessages final : public PacketReceiver {
 public:
  ActiveMessages(int me, int pe_count, OwnHeap& heap) : me_(me), heap_(heap), peers_(pe_count) {}

  /// Must be the first call that names that PE.
  void attach(int pe, PacketPath& path) { peers_[pe] = std::make_unique<Peer>(Peer{&path}); }

  /// These two return how many of the bytes they accepted. A put's source is free after the next send_all().
  std::size_t put(int pe, std::uint64_t remote, Local from, std::size_t bytes, bool wants_ack);
  std::size_t get(int pe, std::uint64_t remote, Local to, std::size_t bytes);

  /// `old_word` may be null.
  bool atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word);

  /// Makes the target flush its NICs' writes before it applies what follows.
  bool request_target_flush(int pe);

  /// The target hands the message to its on_relay_message, which must not send.
  bool send_relay_message(int pe, const packet::RelayMessage& message);
  std::function<void(int sender, const packet::RelayMessage&)> on_relay_message;

  /// Keeps the next put from merging with the last.
  void fence(int pe) { peers_[pe]->last_put = nullptr; }

  /// All that was asked of `pe` so far is done once acked(pe) reaches numbered(pe).
  std::uint64_t numbered(int pe) const { return peers_[pe]->numbered; }
  const std::uint64_t& acked(int pe) const { return peers_[pe]->acked; }

  /// Sends the packets that are being filled, with the replies that fit.
  void send_all();

  bool owes_replies() const { return !owed_.empty(); }

  /// Whether a peer waits for data. An ack alone is held until the next poll, in case a packet can carry it.
  bool owes_data() const { return owes_data_; }

  void receive(int sender, std::span<const std::byte> bytes) override;

 private:
  struct Destination {
    Local to;
    std::size_t bytes;
  };

  struct Reply {
    enum class Kind : std::uint8_t { memory, word, ack } kind;
    std::uint64_t value;  ///< A place, the word, or a packet's number.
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
    Fifo<Destination> destinations;
    Fifo<Reply> replies;
  };

  static packet::Header& header_of(const Peer& peer) { return *reinterpret_cast<packet::Header*>(peer.open.data()); }
  static std::size_t room_in(const Peer& peer) { return peer.open.size() - peer.used - sizeof(packet::Record); }

  bool make_room(Peer& peer, std::size_t payload);
  bool make_room_for_request(Peer& peer, std::size_t payload);
  static std::byte* append(Peer& peer, packet::Record record, std::size_t payload);
  bool merge(Peer& peer, std::uint64_t remote, Local from, std::size_t bytes);
  void send(Peer& peer);

  void apply(int sender, const packet::Record& record, const std::byte* payload);
  void store_fetched(Peer& peer, const std::byte* data, std::size_t bytes);
  void queue_reply(Peer& peer, Reply reply);
  Local at_place(std::uint64_t place, std::size_t bytes) const;
  bool send_replies(Peer& peer);

  int me_;
  OwnHeap& heap_;
  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<Peer*> open_;
  std::vector<Peer*> owed_;
  bool owes_data_ = false;
};

}  // namespace railyard
