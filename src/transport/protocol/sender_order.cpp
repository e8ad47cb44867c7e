// Fences, signals and flushes. A fence costs nothing until the next update of the peer, and then only what Ordering
// asks for. Where the target's GPU needs a flush, the sender does it, since a kernel that polls a word cannot know who
// wrote it.

#include "transport/protocol/sender.hpp"

namespace railyard {

/// Applies the fences that came before an update. False if that must wait.
bool Sender::apply_fence(std::uint64_t fences) {
  if (fences == fences_applied_) return true;
  if (!signals_.empty()) return false;
  const std::optional<std::uint64_t> steps = flush_unordered(endpoint_.main().link().limits.ordered);
  if (!steps) return false;
  fence(ordering_, *steps);
  fences_applied_ = fences;
  return true;
}

void Sender::fence(Ordering& ordering, std::uint64_t steps) {
  Connection& main = endpoint_.main();
  context_.messages.fence(pe_);
  main.link().fence();
  ordering.fence({steps, context_.messages.numbered(pe_)}, main.link().limits.ordered && main.has_updates_in_flight());
}

/// Does what `ordering` needs before an update. Outcome::started means that the update may start.
Sender::Outcome Sender::satisfy(Ordering& ordering, Protocol protocol) {
  for (;;) {
    switch (ordering.need(protocol, done())) {
      case Ordering::Need::nothing: return Outcome::started;
      case Ordering::Need::wait: return Outcome::must_wait;
      case Ordering::Need::flush_main: {
        const std::optional<std::uint64_t> steps = flush_unordered(false);
        if (!steps) return Outcome::lacks_room;
        ordering.flushed_main(*steps);
        break;
      }
      case Ordering::Need::flush_at_target:
        if (!context_.messages.request_target_flush(pe_)) return Outcome::lacks_room;
        ordering.flushed_at_target();
        break;
    }
  }
}

/// Flushes the connections whose updates a later one on the main connection could overtake. Returns how many completion
/// steps must be done for those to have landed, or nothing if a link has no room.
std::optional<std::uint64_t> Sender::flush_unordered(bool main_keeps_order) {
  const auto is_unordered = [&](const Connection* connection) {
    const bool keeps_order = connection == &endpoint_.main() && main_keeps_order && !connection->target_reorders();
    return connection->has_updates_in_flight() && !keeps_order;
  };
  for (Connection* const connection : endpoint_.used()) {
    if (is_unordered(connection) && !connection->flush(discard())) return std::nullopt;
  }
  std::uint64_t steps = 0;
  for (const Connection* const connection : endpoint_.used()) {
    if (!is_unordered(connection)) continue;
    completions_.add({&connection->link().done, connection->flush_end()});
    steps = completions_.steps_added();
  }
  return await_relayed() ? completions_.steps_added() : steps;
}

/// Adds a completion step for the relayed transfers that are under way. False if there are none.
bool Sender::await_relayed() {
  if (relayed_ == nullptr || relayed_->done == relayed_->issued) return false;
  completions_.add({&relayed_->done, relayed_->issued});
  return true;
}

Sender::Outcome Sender::hold_signal(const Operation& signal) {
  constexpr std::size_t kMostHeld = 1024;
  if (signals_.size() == kMostHeld) return Outcome::lacks_room;
  // On a connection that is not ordered, every signal goes in a packet.
  const ConnectionFacts& main = endpoint_.main().link().limits;
  const std::optional<std::uint64_t> steps = flush_unordered(main.ordered || main.packets_follow_writes);
  if (!steps) return Outcome::lacks_room;
  signals_.push_back({signal, *steps});
  release_signals();
  return Outcome::started;
}

bool Sender::release_signals() {
  const std::size_t before = signals_.size();
  for (; !signals_.empty() && endpoint_.is_open(); signals_.pop_front()) {
    HeldSignal& signal = signals_.front();
    if (completions_.steps_done() < signal.steps) break;
    // Fenced only now, so that it also follows the signals that were held before it.
    if (!std::exchange(signal.is_fenced, true)) fence(signal_ordering_, 0);
    // Where writes may pass each other, each signal's write waits for a round trip. Packets need none between them.
    const bool as_message = signals_.size() > 1 && endpoint_.main().link().limits.writes_may_pass;
    endpoint_.watch();
    if (start_update(signal.operation, signal_ordering_, as_message) != Outcome::started) break;
  }
  return signals_.size() != before;
}

Sender::Outcome Sender::flush_all() {
  if (!signals_.empty()) return Outcome::must_wait;
  for (Connection* const connection : endpoint_.used()) {
    if (!connection->flush(discard())) return Outcome::lacks_room;
  }
  return Outcome::started;
}

void Sender::checkpoint(CompletionFlag flag) {
  for (const Connection* const connection : endpoint_.used()) {
    const Link& link = connection->link();
    if (link.has_unfinished()) completions_.add({&link.done, link.issued});
  }
  await_relayed();
  completions_.add({.counter = &packets_acked_,
                    .mark = context_.messages.numbered(pe_),
                    .flushes_inbound = std::exchange(needs_inbound_flush_, false),
                    .flag = flag});
}

}  // namespace railyard
