// How each operation is started. sender_order.cpp keeps them in order.

#include "transport/protocol/sender.hpp"

namespace railyard {

static_assert(kPolledPutBytes <= kWordwiseBytes, "a put that a target may poll must arrive in whole words");

Sender::Sender(Context& context, int pe, Endpoint& endpoint)
    : context_(context),
      pe_(pe),
      endpoint_(endpoint),
      packets_acked_(context.messages.acked(pe)),
      relayed_(context.relays.counts(pe)),
      completions_(context.heap),
      staging_(context.staging_blocks) {}

void Sender::post(Operation& operation) {
  if (pending_.empty()) {
    first_pending_ = start(operation);
    if (first_pending_ == Outcome::started) return;
    since_pending_moved_ = {};
  }
  pending_.push_back(operation);
}

bool Sender::progress() {
  bool happened = completions_.progress();
  staging_.release(completions_.steps_done());
  happened |= release_signals();
  for (; !pending_.empty(); pending_.pop_front(), ++pending_left_) {
    const std::size_t started_before = pending_.front().started;
    first_pending_ = start(pending_.front());
    if (first_pending_ == Outcome::started || pending_.front().started != started_before) {
      happened = true;
      since_pending_moved_ = {};
    }
    if (first_pending_ != Outcome::started) break;
  }
  return happened;
}

bool Sender::pending_is_congested() {
  constexpr std::size_t kMostPending = 4096;
  constexpr std::chrono::microseconds kPatience{200};
  return pending_.size() >= kMostPending ||
         (first_pending_ == Outcome::lacks_room && since_pending_moved_.elapsed() < kPatience);
}

Sender::Outcome Sender::start(Operation& operation) {
  using enum Operation::Kind;
  if (operation.kind == checkpoint) {
    this->checkpoint(operation.flag);
    return Outcome::started;
  }
  if (!endpoint_.is_open()) return Outcome::must_wait;
  endpoint_.watch();
  if (operation.kind == flush) return flush_all();
  if (operation.kind == get) return is_relayed(operation) ? start_relayed(operation) : start_get(operation);
  if (operation.kind == notify) {
    // A sync's flag ignores fences, but is held behind a flush if the target reorders.
    return endpoint_.main().target_reorders() ? hold_signal(operation) : start_notify(operation);
  }
  if (!apply_fence(operation.fences)) return Outcome::must_wait;
  return operation.is_signal ? hold_signal(operation) : start_update(operation, ordering_);
}

Sender::Outcome Sender::start_update(Operation& update, Ordering& ordering, bool as_message) {
  if (update.kind == Operation::Kind::notify) return start_notify(update);
  const ConnectionFacts& main = endpoint_.main().link().limits;
  if (update.kind == Operation::Kind::atomic) {
    const Protocol protocol = choose_atomic_protocol(main, is_nic_atomic(update.update()), context_.failover);
    const Outcome outcome = satisfy(ordering, protocol);
    return outcome == Outcome::started ? start_atomic(update, protocol) : outcome;
  }
  if (is_relayed(update)) {
    const Outcome outcome = satisfy(ordering, Protocol::unordered_rdma);
    return outcome == Outcome::started ? start_relayed(update) : outcome;
  }
  const Protocol protocol =
      as_message || needs_message(update.remote) ? Protocol::active_message : put_protocol(update.bytes);
  const Outcome outcome = satisfy(ordering, order_of_put(main, protocol));
  return outcome == Outcome::started ? start_put(update, protocol) : outcome;
}

Sender::Outcome Sender::start_put(Operation& put, Protocol protocol) {
  const Local source = put.kind == Operation::Kind::put ? put.local : Local::at(put.value.data());
  Striping& striping = endpoint_.striping();
  while (put.started < put.bytes) {
    const Local from = source + put.started;
    std::size_t bytes = put.bytes - put.started;
    if (protocol == Protocol::active_message) {
      put.holds_source |= from.is_heap() && context_.heap.on_gpu();
      bytes = context_.messages.put(pe_, put.remote + put.started, from, bytes, true);
      trace("put", endpoint_.main(), bytes);
    } else {
      const bool is_striped = protocol == Protocol::unordered_rdma;
      Connection& connection = is_striped ? striping.next() : endpoint_.main();
      bytes = write(connection, put, from, is_striped ? std::min(bytes, striping.piece_of(put.bytes)) : bytes);
      if (bytes != 0) connection.record_update();
      if (is_striped) striping.charge(bytes);
    }
    if (bytes == 0) return Outcome::lacks_room;
    put.started += bytes;
  }
  if (put.flag.word != nullptr) put.holds_source ? checkpoint(put.flag) : put.flag.raise();
  return Outcome::started;
}

Sender::Outcome Sender::start_relayed(const Operation& transfer) {
  if (!context_.relays.start(pe_, transfer)) return Outcome::lacks_room;
  if (transfer.flag.word != nullptr) checkpoint(transfer.flag);
  return Outcome::started;
}

/// Returns how many of the bytes the link has taken.
std::size_t Sender::write(Connection& connection, Operation& put, Local from, std::size_t bytes) {
  Link& link = connection.link();
  OwnHeap& heap = context_.heap;
  if (!link.has_room()) return 0;
  const std::uint64_t remote = put.remote + put.started;
  const bool is_repeatable = put.bytes > kPolledPutBytes;
  if (!is_repeatable && bytes <= link.limits.inline_bytes && !(from.is_heap() && heap.on_gpu()) &&
      !is_in_buffer(remote)) {
    std::array<std::byte, Link::kMostInlineBytes> copy;
    if (from.is_heap()) heap.read(from, copy.data(), bytes);
    heap.finish_copies();
    link.write_inline(remote, from.is_heap() ? copy.data() : from.pointer(), bytes);
  } else if (put.kind == Operation::Kind::put && reaches(link, from)) {
    bytes = std::min(bytes, link.limits.transfer_bytes);
    constexpr std::size_t kRelaxedFrom = std::size_t{4} << 10;
    const bool is_relaxed = bytes >= kRelaxedFrom && !ordering_.main_is_unflushed();
    is_relaxed ? link.write_relaxed(remote, from, bytes) : link.write(remote, from, bytes);
    put.holds_source = true;
  } else {
    bytes = std::min({bytes, link.limits.transfer_bytes, Staging::kBlockBytes});
    std::byte* const staged = stage(bytes);
    if (staged == nullptr) return 0;
    heap.read(from, staged, bytes);
    from = Local::at(staged);
    link.write(remote, from, bytes);
    completions_.add({&link.done, link.issued});
    if (bytes == Staging::kBlockBytes) context_.transports.ring_doorbell();
  }
  trace("put", connection, bytes);
  is_repeatable ? connection.record_repeatable(remote, from, bytes, true) : connection.record_unrepeatable();
  return bytes;
}

Sender::Outcome Sender::start_get(Operation& get) {
  Striping& striping = endpoint_.striping();
  const Protocol protocol = needs_message(get.remote)
                                ? Protocol::active_message
                                : choose_get_protocol(endpoint_.main().link().limits, striping.count(), get.bytes);
  while (get.started < get.bytes) {
    const std::uint64_t remote = get.remote + get.started;
    const Local to = get.local + get.started;
    std::size_t bytes = get.bytes - get.started;
    if (protocol == Protocol::active_message) {
      bytes = context_.messages.get(pe_, remote, to, bytes);
      trace("get", endpoint_.main(), bytes);
    } else if (protocol == Protocol::ordered_rdma) {
      bytes = read(endpoint_.main(), remote, to, bytes);
    } else {
      bytes = read(striping.next(), remote, to, std::min(bytes, striping.piece_of(get.bytes)));
      striping.charge(bytes);
    }
    if (bytes == 0) return Outcome::lacks_room;
    get.started += bytes;
  }
  return Outcome::started;
}

/// Returns how many of the bytes the link has taken.
std::size_t Sender::read(Connection& connection, std::uint64_t remote, Local to, std::size_t bytes) {
  Link& link = connection.link();
  if (!link.has_room()) return 0;
  bytes = std::min(bytes, link.limits.transfer_bytes);
  if (reaches(link, to)) {
    link.read(remote, to, bytes);
    trace("get", connection, bytes);
    connection.record_repeatable(remote, to, bytes, false);
    needs_inbound_flush_ |= (to.is_heap() || to.buffer().gpu != nullptr) && connection.path().flush_after_get;
    return bytes;
  }
  bytes = std::min(bytes, Staging::kBlockBytes);
  const std::byte* const staged = stage(bytes);
  if (staged == nullptr) return 0;
  link.read(remote, Local::at(staged), bytes);
  trace("get", connection, bytes);
  connection.record_repeatable(remote, Local::at(staged), bytes, false);
  completions_.add({&link.done, link.issued, to, {staged, bytes}});
  if (bytes == Staging::kBlockBytes) context_.transports.ring_doorbell();
  return bytes;
}

Sender::Outcome Sender::start_atomic(const Operation& atomic, Protocol protocol) {
  const WordUpdate update = atomic.update();
  if (protocol == Protocol::active_message) {
    const bool is_taken = context_.messages.atomic(pe_, atomic.remote, update, atomic.old_word);
    if (is_taken) trace("atomic", endpoint_.main(), update.width);
    return is_taken ? Outcome::started : Outcome::lacks_room;
  }
  Connection& main = endpoint_.main();
  Link& link = main.link();
  if (!link.has_room()) return Outcome::lacks_room;
  if (atomic.old_word == nullptr) {
    link.atomic(atomic.remote, update, discard());
  } else {
    const std::byte* const staged = stage(update.width);
    if (staged == nullptr) return Outcome::lacks_room;
    link.atomic(atomic.remote, update, Local::at(staged));
    completions_.add({&link.done, link.issued, Local::at(atomic.old_word), {staged, update.width}});
  }
  trace("atomic", main, update.width);
  main.record_unrepeatable();
  if (update.op != WordOp::load) main.record_update();
  return Outcome::started;
}

Sender::Outcome Sender::start_notify(const Operation& notify) {
  Operation put = notify;
  const Local word = Local::at(put.value.data());
  std::size_t taken = 0;
  if (put_protocol(put.bytes) == Protocol::ordered_rdma) {
    taken = write(endpoint_.main(), put, word, put.bytes);
  } else {
    if (!endpoint_.main().link().limits.ordered) endpoint_.check_arrival_later();
    taken = context_.messages.put(pe_, put.remote, word, put.bytes, false);
    trace("put", endpoint_.main(), taken);
  }
  return taken != 0 ? Outcome::started : Outcome::lacks_room;
}

void Sender::record(const char* name, const Connection& connection, std::size_t bytes) const {
  if (bytes == 0) return;
  Timeline& timeline = *Timeline::active;
  timeline.mark({Timeline::Kind::network, name, pe_, bytes, 0, timeline.intern(connection.path().rail_name())});
}

bool Sender::links_have_key(std::uint64_t place) const {
  return std::ranges::all_of(endpoint_.used(), [&](const Connection* connection) {
    return connection->state() != Connection::State::up || connection->link().has_remote_key(place);
  });
}

bool Sender::reaches(const Link& link, Local local) const {
  if (local.is_registered()) {
    return link.has_key(local.buffer()) || (link.limits.any_memory && local.buffer().gpu == nullptr);
  }
  const std::span<const std::byte> scratch = context_.scratch;
  return local.is_heap() || link.limits.any_memory ||
         reinterpret_cast<std::uintptr_t>(local.pointer()) - reinterpret_cast<std::uintptr_t>(scratch.data()) <
             scratch.size();
}

}  // namespace railyard
