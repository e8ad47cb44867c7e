#include "transport/protocol/dispatcher.hpp"

#include "base/error.hpp"

namespace railyard {

Dispatcher::Dispatcher(const Parts& parts)
    : me_(parts.connections.wireup.me),
      heap_(parts.heap, parts.atomics, parts.connections.wireup.transports),
      messages_(me_, parts.connections.pe_count, heap_),
      connections_(parts.connections, parts.scratch.first(ConnectionManager::kScratchBytes), messages_, heap_),
      relays_(parts.relays, heap_, messages_, std::bind_front(&Dispatcher::post_leg, this)),
      context_{heap_,
               messages_,
               relays_,
               parts.connections.wireup.transports,
               parts.scratch,
               {parts.scratch.first(kScratchBytes).subspan(ConnectionManager::kScratchBytes), Staging::kBlockBytes},
               parts.connections.wireup.failover},
      peers_(parts.connections.pe_count),
      quiets_(heap_) {
  for (const int pe : parts.mapped_pes) peers_[pe].is_mapped = true;
}

void Dispatcher::put(int pe, std::uint64_t remote, Local from, std::size_t bytes, CompletionFlag source_is_free) {
  check_place(remote, bytes, pe);
  from = checked_local(from, bytes);
  Peer& peer = connect(pe);
  ++peer.counts.puts;
  peer.counts.bytes_put += bytes;
  list_for_quiet(peer);
  post(peer, {.kind = Operation::Kind::put, .remote = remote, .bytes = bytes, .local = from, .flag = source_is_free});
}

void Dispatcher::put_value(int pe, std::uint64_t remote, const void* from, std::size_t bytes) {
  std::array<std::uint64_t, 2> value{};
  std::memcpy(value.data(), from, bytes);
  const detail::Request request{remote, value[0], value[1]};
  put_values(pe, {&request, 1}, bytes);
}

std::size_t Dispatcher::put_values(int pe, std::span<const detail::Request> run, std::size_t bytes) {
  check_place(run[0].remote, bytes, pe);
  Peer& peer = connect(pe);
  list_for_quiet(peer);
  std::size_t taken = 0;
  do {
    const std::size_t written =
        is_in_buffer(run[taken].remote) ? 0 : peer.sender->write_inline(run.subspan(taken), bytes, fences_);
    taken += written;
    if (written != 0) continue;
    const detail::Request& request = run[taken++];
    post(peer, {.kind = Operation::Kind::put_value,
                .remote = request.remote,
                .bytes = bytes,
                .value = {request.local, request.size}});
  } while (taken < run.size() && !peer.sender->is_congested());
  peer.counts.puts += taken;
  peer.counts.bytes_put += taken * bytes;
  return taken;
}

void Dispatcher::signal(int pe, std::uint64_t remote, WordOp op, std::uint64_t value) {
  Operation signal{.word_op = op, .is_signal = true, .remote = remote, .bytes = sizeof value, .value = {value}};
  if (op != WordOp::set || pe == me_) return post_atomic(pe, signal);
  check_place(remote, sizeof value, pe);
  Peer& peer = connect(pe);
  ++peer.counts.puts;
  peer.counts.bytes_put += sizeof value;
  list_for_quiet(peer);
  signal.kind = Operation::Kind::put_value;
  post(peer, signal);
}

void Dispatcher::notify(int pe, std::uint64_t remote, std::uint64_t word) {
  check_range(remote, sizeof word, pe);
  post(connect(pe), {.kind = Operation::Kind::notify, .remote = remote, .bytes = sizeof word, .value = {word}});
}

void Dispatcher::get(int pe, std::uint64_t remote, Local to, std::size_t bytes) {
  check_place(remote, bytes, pe);
  to = checked_local(to, bytes);
  Peer& peer = connect(pe);
  ++peer.counts.gets;
  peer.counts.bytes_got += bytes;
  list_for_quiet(peer);
  post(peer, {.kind = Operation::Kind::get, .remote = remote, .bytes = bytes, .local = to});
}

void Dispatcher::atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word) {
  post_atomic(pe, {.word_op = update.op,
                   .remote = remote,
                   .bytes = update.width,
                   .value = {update.operand, update.expected},
                   .old_word = old_word});
}

void Dispatcher::post_atomic(int pe, Operation atomic) {
  if (atomic.remote % atomic.bytes != 0) {
    fail(ErrorKind::usage, "an atomic on PE {} is not aligned to its {} bytes", pe, atomic.bytes);
  }
  check_range(atomic.remote, atomic.bytes, pe);
  ++peers_[pe].counts.atomics;
  if (pe == me_) {
    const std::uint64_t old = heap_.atomic(atomic.remote, atomic.update());
    if (atomic.old_word != nullptr) std::memcpy(atomic.old_word, &old, sizeof old);
    return;
  }
  Peer& peer = connect(pe);
  list_for_quiet(peer);
  atomic.kind = Operation::Kind::atomic;
  post(peer, atomic);
  // The caller's next store to a mapped heap bypasses this queue, so the flush cannot wait for a quiet.
  if (peer.is_mapped) post(peer, {.kind = Operation::Kind::flush});
}

/// It is no operation of this PE's program, so it is not counted, and no quiet waits for it.
void Dispatcher::post_leg(int relay, Operation leg) {
  Peer& peer = connect(relay);
  const CompletionFlag done = std::exchange(leg.flag, {});
  post(peer, leg);
  if (leg.kind == Operation::Kind::put) post(peer, {.kind = Operation::Kind::flush});
  post(peer, {.kind = Operation::Kind::checkpoint, .flag = done});
}

void Dispatcher::checkpoint(int pe, CompletionFlag flag) {
  Peer& peer = peers_[pe];
  peer.sender ? post(peer, {.kind = Operation::Kind::checkpoint, .flag = flag}) : flag.raise();
}

void Dispatcher::quiet(CompletionFlag flag) {
  ++quiet_count_;
  for (Peer* const peer : for_quiet_) {
    peer->is_listed_for_quiet = false;
    post(*peer, {.kind = Operation::Kind::flush});
    post(*peer, {.kind = Operation::Kind::checkpoint, .flag = {&peer->quiets_done, quiet_count_}});
    quiets_.add({&peer->quiets_done, quiet_count_});
  }
  for_quiet_.clear();
  quiets_.empty() ? flag.raise() : quiets_.add({.flag = flag});
}

void Dispatcher::submit() {
  messages_.send_all();
  context_.transports.ring_doorbell();
}

bool Dispatcher::progress() {
  if (messages_.owes_replies()) submit();
  bool happened = connections_.progress();
  bool has_news = messages_.owes_data();
  std::erase_if(busy_, [&](Peer* peer) {
    has_news |= peer->sender->has_waiting_operations();
    happened |= peer->sender->progress();
    peer->is_listed_busy = !peer->sender->is_idle();
    return !peer->is_listed_busy;
  });
  if (!relays_.is_idle() && relays_.progress()) has_news = happened = true;
  if (has_news) submit();
  if (!quiets_.empty()) happened |= quiets_.progress();
  return happened;
}

Dispatcher::Peer& Dispatcher::connect(int pe) {
  Peer& peer = peers_[pe];
  if (!peer.sender) [[unlikely]]
    peer.sender = std::make_unique<Sender>(context_, pe, connections_.endpoint(pe));
  return peer;
}

void Dispatcher::post(Peer& peer, Operation operation) {
  operation.fences = fences_;
  peer.sender->post(operation);
  if (!peer.sender->is_idle() && !std::exchange(peer.is_listed_busy, true)) busy_.push_back(&peer);
}

void Dispatcher::list_for_quiet(Peer& peer) {
  if (!std::exchange(peer.is_listed_for_quiet, true)) for_quiet_.push_back(&peer);
}

void Dispatcher::check_range(std::uint64_t offset, std::size_t bytes, int pe) const {
  if (offset > extent_ || bytes > extent_ - offset) [[unlikely]] {
    fail(
        ErrorKind::usage,
        "a kernel's operation on {} bytes of PE {} reaches outside the allocated part of the symmetric heap; pass "
        "addresses that came from allocate(), or for a put or get those of a symmetric buffer that is still registered",
        bytes, pe);
  }
}

std::uint64_t Dispatcher::place_at(std::uint64_t distance, std::size_t bytes, int pe) const {
  const void* const start = detail::shifted(heap_.base(), static_cast<std::int64_t>(distance));
  for (const LocalBuffer* const buffer : context_.transports.buffers()) {
    if (buffer->is_symmetric && buffer->holds(buffer->distance_to(start), bytes)) return buffer->place_of(start);
  }
  check_range(distance, bytes, pe);
  return distance;
}

Local Dispatcher::checked_local(Local local, std::size_t bytes) const {
  if (local.is_heap()) check_range(local.offset(), bytes, me_);
  // A host thread has found its buffer before it took the queue's lock.
  return local.is_registered() ? find_buffer(local.pointer(), bytes) : local;
}

Local Dispatcher::find_buffer(const void* start, std::size_t bytes) const {
  for (const LocalBuffer* const buffer : context_.transports.buffers()) {
    if (buffer->serves(start, bytes)) return Local::in_buffer(*buffer, start);
  }
  fail(ErrorKind::usage,
       "a transfer names {} bytes at {} in a buffer that has been deregistered; keep a buffer registered until the "
       "kernels and calls that use it have ended",
       bytes, start);
}

}  // namespace railyard
