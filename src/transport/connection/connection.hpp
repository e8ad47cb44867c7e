#pragma once

#include <optional>
#include <variant>

#include "base/fifo.hpp"
#include "base/stopwatch.hpp"
#include "plan/routes/candidate_path.hpp"
#include "transport/connection/probe.hpp"

namespace railyard {

/// One candidate path to one peer, from before it is tried until after it has failed. It alone changes its state, and
/// it keeps the record of what is in flight on its link.
class Connection {
 public:
  /// Both ends go through these.
  ///
  ///   from      to        when
  ///   untried   opened    this end or the peer wants the path; the link's address and key go to the peer
  ///   opened    probing   the peer says that it has connected
  ///   probing   probed    this end's probe is complete; the peer is told
  ///   probed    up        the peer says that its probe is complete
  ///   any above failed    the link, the peer or the watchdog says so; the link is stopped
  ///   failed    reported  the link's last completions are out; the peer is told how many packets arrived
  ///   reported  closed    the peer's count of packets is here too
  ///   closed    replayed  what the peer lacks has been handed on, to be repeated on another connection
  ///   replayed  retired   the peer has acknowledged that. One that carried no traffic comes here from closed
  ///   retired   untried   both ends have asked to try the path again
  enum class State : std::uint8_t { untried, opened, probing, probed, up, failed, reported, closed, replayed, retired };

  static constexpr bool is_transition(State from, State to) {
    if (to == State::retired) return from == State::closed || from == State::replayed;
    if (to == State::untried) return from == State::retired;
    return to == State::failed ? from < State::failed : static_cast<int>(to) == static_cast<int>(from) + 1;
  }

  /// A one-sided transfer that can be repeated if the link fails.
  struct Transfer {
    std::uint64_t count;  ///< It is complete when the link's `done` reaches this.
    std::uint64_t packets_before;
    std::uint64_t remote;
    Local local;
    std::size_t bytes;
    bool is_write;

    void advance(std::size_t by) {
      remote += by;
      local = local + by;
      bytes -= by;
    }
  };

  /// What a failed connection did not deliver, in the order in which it must be repeated: a transfer, or a packet.
  using Lost = std::variant<Transfer, std::string>;

  explicit Connection(CandidatePath path) : path_(std::move(path)) {}

  const CandidatePath& path() const { return path_; }
  State state() const { return state_; }
  Seconds time_in_state() const { return time_in_state_; }
  bool is_alive() const { return state_ != State::untried && state_ < State::failed; }
  bool has_failed() const { return state_ >= State::failed; }
  bool was_up() const { return was_up_; }  ///< Since it was last untried.
  bool was_ever_up() const { return was_up_ || losses_ != 0; }
  std::uint64_t losses() const { return losses_; }

  /// Whether this is a later try of the path that has not come up yet. Traffic does not wait for such.
  bool is_retry() const { return is_retried_ && !was_up_; }
  bool awaits_own_probe() const { return state_ == State::opened && peer_is_connected_; }
  bool has_link() const { return link_ != nullptr; }
  Link& link() const { return *link_; }
  const std::string& failure() const { return failure_; }

  /// Names both ends, and the failure if there was one.
  std::string describe() const;

  // The transitions. Those that return a bool take place only if their condition holds.
  void open(Link& link);
  void reopen();
  bool start_probe(int me, Probe::Buffers buffers);
  bool finish_probe();
  bool come_up();
  void fail(std::string cause);
  bool report();
  std::vector<Lost> replay();
  void retire();
  bool start_again();

  // What the peer has said.
  void peer_has_connected() { peer_is_connected_ = true; }
  void peer_has_probed() { peer_is_probed_ = true; }
  void peer_has_failed(std::uint64_t packets_received);
  void peer_has_received(std::uint64_t packets) { peer_received_so_far_ = packets; }
  void peer_has_asked_to_retry() { peer_asks_retry_ = true; }

  /// Since the link was last opened.
  std::uint64_t packets_received() const { return has_link() ? link_->counts.packets_received - received_before_ : 0; }
  bool peer_has_all_packets() const { return peer_received_so_far_ == packets_sent(); }

  // For a retired connection. The wait before a retry doubles with each failure, unless it had been up for long.
  bool retry_is_due() const { return time_in_state_ >= retry_delay_; }
  bool asks_retry() const { return asks_retry_; }
  bool peer_asks_retry() const { return peer_asks_retry_; }
  void ask_to_retry() { asks_retry_ = true; }

  /// After finish_probe(): true if the NIC fetched a wrong value, so that atomics will go as active messages.
  bool has_wrong_atomics() const { return has_wrong_atomics_; }

  /// For a closed connection: whether it is known which updates have arrived, as replay() needs.
  bool can_replay() const;
  bool has_unrepeatable_updates() const { return link_->done < unrepeatable_end_; }

  void tick(Seconds passed);
  Seconds port_down_for() const { return port_down_for_; }
  Seconds stalled_for() const { return stalled_for_; }

  // Call these after the link has taken an operation.
  void record_repeatable(std::uint64_t remote, Local local, std::size_t bytes, bool is_write);
  void record_unrepeatable() { unrepeatable_end_ = link_->issued; }
  void record_update() { needs_flush_ = true; }

  /// Makes sure that the updates so far are in the target's memory once the link's `done` reaches flush_end(). False if
  /// the link has no room for that now.
  bool flush(Local discard);
  bool needs_flush() const { return needs_flush_; }
  std::uint64_t flush_end() const { return flush_end_; }

  /// Whether an update may not have reached the target's memory yet.
  bool has_updates_in_flight() const { return needs_flush_ || link_->done < flush_end_; }

  /// Whether the target's GPU may see this connection's writes out of order, until a read behind them completes.
  bool target_reorders() const { return path_.flush_peer && link_->limits.one_sided; }

 private:
  void enter(State state);
  void forget_completed();
  std::uint64_t packets_sent() const { return link_->counts.packets_sent - sent_before_; }

  CandidatePath path_;
  State state_ = State::untried;
  Seconds time_in_state_{};
  Link* link_ = nullptr;

  bool peer_is_connected_ = false;
  bool peer_is_probed_ = false;
  std::optional<Probe> probe_;
  bool has_wrong_atomics_ = false;
  bool was_up_ = false;
  std::chrono::steady_clock::time_point up_at_;
  std::uint64_t sent_before_ = 0;  ///< The link's counts of packets when it was last opened.
  std::uint64_t received_before_ = 0;
  std::uint64_t peer_received_so_far_ = 0;

  Fifo<Transfer> transfers_;
  std::uint64_t unrepeatable_end_ = 0;  ///< The target may have seen the updates up to this count of the link.
  bool needs_flush_ = false;
  std::uint64_t flush_end_ = 0;

  Seconds port_down_for_{};
  Seconds stalled_for_{};
  std::uint64_t done_at_last_tick_ = 0;

  std::string failure_;
  unsigned ticks_since_failure_ = 0;
  std::vector<std::string> unacked_packets_;
  std::optional<std::uint64_t> peer_received_;

  std::uint64_t losses_ = 0;
  Seconds retry_delay_{};
  bool is_retried_ = false;
  bool asks_retry_ = false;
  bool peer_asks_retry_ = false;
};

}  // namespace railyard
