#pragma once

#include <list>

#include "transport/active_messages/active_messages.hpp"
#include "transport/connection/striping.hpp"
#include "transport/connection/wireup.hpp"

namespace railyard {

/// All of one queue's connections to one peer. Packets and small operations take the main connection. When a
/// connection fails, what the peer lacks is repeated on the main one as active messages, before anything new.
/// The main connection is the first in the plan's order that is up.
class Endpoint final : public PacketPath {
 public:
  /// watch() adds it to `watched`.
  Endpoint(WireupContext& context, int pe, const RemotePe& peer, Probe::Buffers buffers, ActiveMessages& messages,
           OwnHeap& heap, std::vector<Endpoint*>& watched);

  int pe() const { return pe_; }

  Wireup& wireup() { return wireup_; }
  const Wireup& wireup() const { return wireup_; }

  /// While it is not, operations must wait, and advance() has work to do.
  bool is_open() const { return stage_ == Stage::open; }

  /// These two need an open endpoint.
  Connection& main() const { return *main_; }
  Striping& striping() { return striping_; }

  /// The connections that carry traffic, and those that did until they failed and are not yet retired.
  std::span<Connection* const> used() const { return used_; }

  std::span<std::byte> take_packet() override;
  void send(std::span<std::byte> packet) override;

  void receive_out_of_band(std::string_view message);
  void advance();

  /// Call whenever it gets work. Only such endpoints get ticks, so that idle peers cost nothing.
  void watch() {
    if (!is_watched_) [[unlikely]]
      start_watching();
  }

  /// False once it is idle, and needs no more ticks until the next watch().
  bool tick(Seconds passed);

  /// For a packet that asks for no ack, on a link that reports none: the watchdog will ask the peer for one.
  void check_arrival_later() { must_check_arrival_ = true; }

  /// For how long the peer has owed this end an answer and made no progress.
  Seconds silence() const { return silence_; }

  /// Whether the peer's process, and not the path to it, is what is silent. The silence then starts anew.
  bool excuse_silence();

  void send_heap_keys();

  std::uint64_t failovers() const { return failovers_; }

  bool is_listed_unopened = false;  ///< The connection manager's own.

 private:
  /// It passes through these in order, and goes back to the first whenever wireup has work.
  enum class Stage : std::uint8_t {
    wiring_up,
    moving,      ///< Only when a better main connection is up: until all on the present one has landed.
    resending,   ///< Lost writes and packets.
    rereading,   ///< Lost reads.
    confirming,  ///< Until the peer has acknowledged all of those.
    open
  };

  void start_watching();
  Connection* first_that_is_up();
  bool move_main();
  void notice_changes();
  void leave_bad_connections();
  bool watch_for_silence(Seconds passed);
  void take_over_from(Connection& closed);
  void use_new_connections();
  bool resend();
  bool reread();

  const WireupContext& context_;
  Wireup wireup_;
  int pe_;
  ActiveMessages& messages_;
  OwnHeap& heap_;
  Local discard_;
  std::vector<Endpoint*>& watched_;
  bool is_watched_ = false;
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
  bool has_pinged_ = false;
  bool peer_is_stopped_ = false;
  bool awaits_key_ack_ = false;
};

}  // namespace railyard
