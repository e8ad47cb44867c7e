#pragma once

#include "base/timeline.hpp"
#include "transport/connection/endpoint.hpp"
#include "transport/protocol/operation.hpp"
#include "transport/protocol/ordering.hpp"
#include "transport/protocol/relays.hpp"
#include "transport/protocol/staging.hpp"

namespace railyard {

/// Carries out one queue's operations on one peer, in order. Nothing here blocks: an operation that cannot start yet
/// joins the peer's own pending list, so a peer that is slow or still connecting holds up no other.
class Sender {
 public:
  /// What the senders of one queue share.
  struct Context {
    OwnHeap& heap;
    ActiveMessages& messages;
    Relays& relays;
    TransportSet& transports;
    std::span<std::byte> scratch;  ///< Registered with every NIC. Its first word takes results that nobody wants.
    BufferPool staging_blocks;
    bool failover;
  };

  Sender(Context& context, int pe, Endpoint& endpoint);

  void post(Operation& operation);

  /// The fast path for a run of put_value requests of `bytes` each. Returns how many it has started, which is none
  /// unless they can go as inline writes right now.
  std::size_t write_inline(std::span<const detail::Request> run, std::size_t bytes, std::uint64_t fences) {
    if (!pending_.empty() || !endpoint_.is_open() || fences != fences_applied_) return 0;
    Connection& main = endpoint_.main();
    Link& link = main.link();
    if (link.limits.inline_bytes < detail::kRequestValueBytes || put_protocol(bytes) != Protocol::ordered_rdma ||
        ordering_.need(order_of_put(link.limits, Protocol::ordered_rdma), done()) != Ordering::Need::nothing ||
        !link.has_room()) {
      return 0;
    }
    endpoint_.watch();
    run = run.first(std::min<std::size_t>(run.size(), link.room()));
    link.write_values(run, bytes);
    trace("put", main, run.size() * bytes);
    main.record_unrepeatable();
    main.record_update();
    return run.size();
  }

  /// Runs completion steps, and starts what has been waiting. True if anything happened.
  bool progress();

  bool has_waiting_operations() const { return !pending_.empty() || !signals_.empty(); }
  bool is_idle() const { return !has_waiting_operations() && completions_.empty(); }

  /// Whether callers should wait before they post more. They should while operations only lack room on a link that is
  /// moving, since waiting is then cheaper than listing them, and they must once the pending list is full.
  bool is_congested() { return !pending_.empty() && pending_is_congested(); }

  /// These count the operations that have entered and left the pending list.
  std::uint64_t pending_entered() const { return pending_left_ + pending_.size(); }
  std::uint64_t pending_left() const { return pending_left_; }

 private:
  enum class Outcome : std::uint8_t { started, lacks_room, must_wait };

  /// A signal that waits for the flush of earlier writes, while later operations pass it.
  struct HeldSignal {
    Operation operation;
    std::uint64_t steps = 0;  ///< It may leave once so many completion steps are done.
    bool is_fenced = false;
  };

  // sender.cpp: transfers and atomics
  Outcome start(Operation& operation);
  Outcome start_update(Operation& update, Ordering& ordering, bool as_message = false);
  Outcome start_put(Operation& put, Protocol protocol);
  Outcome start_get(Operation& get);
  Outcome start_relayed(const Operation& transfer);
  Outcome start_atomic(const Operation& atomic, Protocol protocol);
  Outcome start_notify(const Operation& notify);
  void trace(const char* name, const Connection& connection, std::size_t bytes) const {
    if (Timeline::active != nullptr) [[unlikely]]
      record(name, connection, bytes);
  }
  void record(const char* name, const Connection& connection, std::size_t bytes) const;

  std::size_t write(Connection& connection, Operation& put, Local from, std::size_t bytes);
  std::size_t read(Connection& connection, std::uint64_t remote, Local to, std::size_t bytes);
  std::byte* stage(std::size_t bytes) { return staging_.take(bytes, completions_.steps_added() + 1); }
  bool reaches(const Link& link, Local local) const;
  bool links_have_key(std::uint64_t place) const;
  Local discard() const { return Local::at(context_.scratch.data()); }
  bool pending_is_congested();

  Protocol put_protocol(std::size_t bytes) const {
    return choose_put_protocol(endpoint_.main().link().limits, endpoint_.striping().count(), bytes, context_.failover);
  }

  bool is_relayed(const Operation& transfer) const {
    return relayed_ != nullptr && transfer.bytes >= kRelayedFrom &&
           (transfer.local.is_heap() || transfer.local.is_registered());
  }

  /// Whether only the target's proxy can reach that place.
  bool needs_message(std::uint64_t place) const { return is_in_buffer(place) && !links_have_key(place); }

  // sender_order.cpp: fences, signals, flushes and checkpoints
  bool apply_fence(std::uint64_t fences);
  void fence(Ordering& ordering, std::uint64_t steps);
  Outcome satisfy(Ordering& ordering, Protocol protocol);
  std::optional<std::uint64_t> flush_unordered(bool main_keeps_order);
  Outcome hold_signal(const Operation& signal);
  bool release_signals();
  Outcome flush_all();
  bool await_relayed();
  void checkpoint(CompletionFlag flag);
  Ordering::Position done() const { return {completions_.steps_done(), packets_acked_}; }

  Context& context_;
  int pe_;
  Endpoint& endpoint_;
  const std::uint64_t& packets_acked_;
  const Relays::Counts* relayed_;  ///< Null unless the route has a relay.
  Completions completions_;
  Staging staging_;

  Fifo<Operation> pending_;
  std::uint64_t pending_left_ = 0;
  Outcome first_pending_ = Outcome::started;  ///< Why it has not started.
  Stopwatch since_pending_moved_;

  std::uint64_t fences_applied_ = 0;
  Ordering ordering_;
  Fifo<HeldSignal> signals_;
  Ordering signal_ordering_;  ///< For the first of those.
  bool needs_inbound_flush_ = false;
};

}  // namespace railyard
