#pragma once

#include "base/fifo.hpp"
#include "transport/connection/wireup.hpp"

namespace railyard {

/// A link that is, or was, in use, with a record of what is in flight on it.
struct Lane {
  /// A one-sided transfer that can be repeated if the link fails.
  struct Transfer {
    std::uint64_t count;  ///< It is done when the link's count is.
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

  explicit Lane(Negotiation::Attempt& of) : link(*of.link), attempt(of) {}

  /// Call after the link has taken it.
  void note(std::uint64_t remote, Local local, std::size_t bytes, bool is_write) {
    if (!link.limits.ordered) return;
    forget_finished();
    transfers.push_back({link.issued, link.counts.packets_sent, remote, local, bytes, is_write});
  }

  void forget_finished() {
    while (!transfers.empty() && transfers.front().count <= link.done) transfers.pop_front();
  }

  /// Whether the target is sure to see this lane's writes only after a read behind them.
  bool flushes_peer() const { return attempt.way.flush_peer && link.limits.one_sided; }

  /// Whether the target sees this lane's writes in order with no help.
  bool keeps_order() const { return link.limits.ordered && !flushes_peer(); }

  /// Whether an update may not have reached the target's memory yet.
  bool has_updates_under_way() const { return unflushed || link.done < updates_end; }

  Link& link;
  Negotiation::Attempt& attempt;
  Fifo<Transfer> transfers;

  /// Updates up to this count may have been seen by the target, so they must not be repeated.
  std::uint64_t unrepeatable = 0;

  bool unflushed = false;         ///< Updates have been issued since the last flush.
  std::uint64_t updates_end = 0;  ///< The count of that flush.
  double load = 0;                ///< The time that its stripes have taken, in any unit.
  Seconds down_for{};
  std::uint64_t last_done = 0;
  Seconds stalled_for{};
  bool is_retired = false;
};

}  // namespace railyard
