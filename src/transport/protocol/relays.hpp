#pragma once

#include <map>

#include "transport/active_messages/active_messages.hpp"
#include "transport/protocol/operation.hpp"

namespace railyard {

/// How this PE's large transfers with one peer pass through a third PE's heap.
struct RelayRoute {
  int relay = 0;
  std::byte* relay_heap = nullptr;  ///< Null unless this PE maps it.

  /// Only for the relay's neighbour: where this queue's pieces lie in that heap.
  std::optional<std::uint64_t> buffer;
};

/// One queue's relayed transfers. A transfer moves in pieces, each in two legs: between one end and a buffer in the
/// relay's heap, and between that and the other end. The relay's own PE takes no part.
///
/// The relay's neighbour owns the buffer. Its leg is a copy between GPUs. It asks the far end for the other leg, which
/// is an ordinary put or get on the relay, or a copy too. The far end hands its own transfers over to the neighbour.
class Relays {
 public:
  static constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
  static constexpr std::size_t kBufferBytes = 4 * kPieceBytes;

  struct Parts {
    std::map<int, RelayRoute> routes;  ///< By peer.
    std::function<void(void* to, const void* from, std::size_t bytes)> copy;
  };

  /// Starts a put or get on a relay. Its flag is to be raised once the data is in memory.
  using StartLeg = std::function<void(int relay, const Operation& leg)>;

  /// The transfers that this PE has started with one peer. They complete in order, and are then in memory.
  struct Counts {
    std::uint64_t issued = 0;
    std::uint64_t done = 0;
    std::uint64_t bytes = 0;
  };

  Relays(const Parts& parts, OwnHeap& heap, ActiveMessages& messages, StartLeg start_leg);

  /// Null unless the route to that PE has a relay.
  const Counts* counts(int pe) const;

  /// A put or a get whose local end is in the heap or registered. False while there is no room for it.
  bool start(int pe, const Operation& transfer);

  bool is_idle() const { return active_.empty(); }

  /// True if anything happened. Messages then wait for the queue's next submit.
  bool progress();

 private:
  struct Transfer {
    Local own;
    std::uint64_t place;  ///< The peer's.
    std::size_t bytes;
    bool is_inbound;
    bool is_peers;  ///< The peer has started it.
  };

  struct Piece {
    Transfer part;
    std::uint64_t offset;  ///< In the relay's heap.
    bool is_last;
  };

  /// A count that the peer is to learn.
  struct Report {
    std::uint64_t count = 0;
    std::uint64_t told = 0;
  };

  struct Peer {
    int pe;
    RelayRoute route;
    Counts own;
    bool is_active = false;

    // As the neighbour.
    Fifo<Transfer> transfers;
    Fifo<Piece> pieces;
    std::uint64_t pieces_asked = 0;  ///< These three count all pieces so far.
    std::uint64_t pieces_answered = 0;
    std::uint64_t pieces_ended = 0;
    Report peers_transfers;

    // As the far end.
    Fifo<packet::RelayMessage> legs;
    std::uint64_t legs_started = 0;
    Report legs_done;
  };

  void receive(int sender, const packet::RelayMessage& message);
  void activate(Peer& peer);
  Local at_place(const Peer& peer, std::uint64_t place, std::size_t bytes) const;
  void copy(const Peer& peer, Local own, std::uint64_t offset, std::size_t bytes, bool is_inbound) const;
  bool end_pieces(Peer& peer);
  bool start_piece(Peer& peer);
  bool ask_for_legs(Peer& peer);
  bool start_legs(Peer& peer);
  bool tell(const Peer& peer, packet::RelayMessage::Kind kind, Report& report);

  OwnHeap& heap_;
  ActiveMessages& messages_;
  std::function<void(void*, const void*, std::size_t)> copy_;
  StartLeg start_leg_;
  std::map<int, Peer> peers_;
  std::map<int, std::vector<std::uint64_t>> free_pieces_;  ///< By relay.
  std::vector<Peer*> active_;
};

}  // namespace railyard
