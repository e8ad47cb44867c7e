#pragma once

#include <algorithm>

#include "plan/routes/protocol_choice.hpp"

namespace railyard {

/// What an update of one peer must do first, to land after all that came before the last fence:
///
///   before the fence \ update   ordered RDMA        unordered RDMA           active message
///   ordered RDMA                nothing             flush the main link      have the target flush
///   unordered RDMA              wait for its flush  wait for its flush       wait for its flush
///   active message              wait for its ack    wait for its ack         nothing
///
/// Where writes may pass each other, a put on the main link is ordered RDMA before the fence and unordered after it.
class Ordering {
 public:
  /// A position in the peer's completion steps, and one in the packets that were sent to it.
  struct Position {
    std::uint64_t steps = 0;
    std::uint64_t packets = 0;
  };

  enum class Need : std::uint8_t { nothing, wait, flush_main, flush_at_target };

  /// `issued.steps` covers the flushes of all unordered writes so far.
  void fence(Position issued, bool main_has_updates_in_flight) {
    before_ = {std::max(before_.steps, issued.steps), issued.packets};
    stripes_need_flush_ = messages_need_flush_ = main_has_updates_in_flight;
  }

  Need need(Protocol protocol, Position done) const {
    if (protocol == Protocol::unordered_rdma && stripes_need_flush_) return Need::flush_main;
    if (done.steps < before_.steps) return Need::wait;
    if (protocol == Protocol::active_message) return messages_need_flush_ ? Need::flush_at_target : Need::nothing;
    return done.packets < before_.packets ? Need::wait : Need::nothing;
  }

  /// Whether updates from before the fence may be in flight on the main link, once need() asks for nothing.
  bool main_is_unflushed() const { return stripes_need_flush_; }

  /// The answer to Need::flush_main: that flush is complete once so many steps are.
  void flushed_main(std::uint64_t steps) {
    before_.steps = std::max(before_.steps, steps);
    stripes_need_flush_ = false;
  }

  /// The answer to Need::flush_at_target.
  void flushed_at_target() { messages_need_flush_ = false; }

 private:
  Position before_;
  bool stripes_need_flush_ = false;
  bool messages_need_flush_ = false;
};

}  // namespace railyard
