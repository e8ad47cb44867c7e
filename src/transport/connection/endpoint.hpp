#pragma once

#include <list>

#include "transport/active_messages/active_messages.hpp"
#include "transport/connection/striping.hpp"
#include "transport/connection/wireup.hpp"

namespace railyard {

/// All of one queue's connections to one peer. Packets and small operations take the main connection. When a
/// connection fails, what the peer lacks is repeated on the main one as active messages, before anything new.
class Endpoint final : public PacketPath {
 public:
  Endpoint(WireupContext& context, int pe, const RemotePe& peer, Probe::Buffers buffers, ActiveMessages& messages,
           OwnHeap& heap);

  Wireup& wireup() { return wireup_; }
  const Wireup& wireup() const { return wireup_; }

  /// While it is not, operations must wait, and advance() has work to do.
  bool is_open() const { return stage_ == Stage::open; }

  /// These two need an open endpoint.
  Connection& main() const { return *main_; }
  Striping& striping() { return striping_; }

  /// The connections that carry traffic, and those that did until they failed.
  std::span<Connection* const> used() const { return used_; }

  std::span<std::byte> take_packet() override;
  void send(std::span<std::byte> packet) override;

  void receive_out_of_band(std::string_view message);
  void advance();
  void tick(Seconds passed);

  /// For a packet that asks for no ack, on a link that reports none: the watchdog will ask the peer for one.
  void check_arrival_later() { must_check_arrival_ = true; }

  /// For how long the peer has owed this end an answer and made no progress.
  Seconds silence() const { return silence_; }

  std::uint64_t failovers() const { return failovers_; }

 private:
  /// It passes through these in order, and goes back to the first whenever wireup has work.
  enum class Stage : std::uint8_t {
    wiring_up,
    resending,   ///< Lost writes and packets.
    rereading,   ///< Lost reads.
    confirming,  ///< Until the peer has acknowledged all of those.
    open
  };

  void notice_changes();
  void leave_bad_connections();
  void watch_for_silence(Seconds passed);
  void take_over_from(Connection& closed);
  void use_new_connections();
  bool resend();
  bool reread();

  const WireupContext& context_;
  Wireup wireup_;
  int pe_;
  ActiveMessages& messages_;
  OwnHeap& heap_;
  Stage stage_ = Stage::wiring_up;
  std::vector<Connection*> used_;
  Connection* main_ = nullptr;
  Striping striping_;
  Link* packet_owner_ = nullptr;  ///< Whose buffer the last take_packet() returned.

  std::list<Connection::Lost> to_resend_;
  Fifo<Connection::Transfer> to_reread_;
  std::uint64_t confirming_packet_ = 0;
  bool must_confirm_ = false;
  std::uint64_t failovers_ = 0;

  bool must_check_arrival_ = false;
  Seconds unchecked_for_{};
  std::uint64_t last_progress_ = 0;
  Seconds silence_{};
};

}  // namespace railyard
