#pragma once

#include <list>
#include <variant>

#include "transport/active_messages/active_messages.hpp"
#include "transport/connection/connection.hpp"

namespace railyard {

/// All lanes to one peer. Packets take the main one. When a lane fails, both ends silence it and say how many of its
/// packets arrived; what the target lacks is then repeated on the main lane, by message.
class Channel final : public PacketPath {
 public:
  Channel(const Exchange& exchange, int pe, Negotiation negotiation, Messenger& messenger, OwnHeap& heap);

  Negotiation& negotiation() { return negotiation_; }
  const Negotiation& negotiation() const { return negotiation_; }

  /// While it is not, operations must wait, and advance() has work to do.
  bool is_open() const { return stage_ == Stage::open; }

  /// These need an open channel.
  Lane& main() const { return *main_; }
  std::size_t stripe_count() const { return striped_.size(); }
  Lane& least_loaded() const;

  /// Those that have failed too.
  std::span<const std::unique_ptr<Lane>> lanes() const { return lanes_; }

  std::span<std::byte> take_packet() override;
  void send(std::span<std::byte> packet) override;

  void read(std::string_view letter);
  void advance();
  void tick(Seconds passed);

  /// Has the watchdog ask the peer whether a packet that wants no answer has arrived.
  void doubt_arrival() { doubts_arrival_ = true; }

  /// For how long the peer has owed this end something and done nothing.
  Seconds silence() const { return silence_; }

  std::uint64_t failovers() const { return failovers_; }

 private:
  enum class Stage : std::uint8_t { negotiating, rewriting, rereading, confirming, open };

  void notice_changes();
  void leave_ports_that_are_down(Seconds passed);
  void leave_lanes_that_stall(Seconds passed);
  void watch_for_silence(Seconds passed);
  void retire(Lane& lane);
  void take_new_lanes();
  bool rewrite();
  bool reread();

  const Exchange& exchange_;
  Negotiation negotiation_;
  int pe_;
  Messenger& messenger_;
  OwnHeap& heap_;
  Stage stage_ = Stage::negotiating;
  std::vector<std::unique_ptr<Lane>> lanes_;
  Lane* main_ = nullptr;
  std::vector<Lane*> striped_;
  Link* lender_ = nullptr;  ///< Of the packet that the messenger is filling.

  std::list<std::variant<Lane::Transfer, std::string>> backlog_;  ///< Writes and packets that go before any new packet.
  Fifo<Lane::Transfer> rereads_;
  std::uint64_t confirming_packet_ = 0;
  bool must_confirm_ = false;
  std::uint64_t failovers_ = 0;

  bool doubts_arrival_ = false;
  Seconds doubted_{};
  std::uint64_t last_progress_ = 0;
  Seconds silence_{};
};

}  // namespace railyard
