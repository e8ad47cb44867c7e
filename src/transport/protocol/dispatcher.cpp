// How each operation is delivered. dispatcher_order.cpp keeps them in order.

#include "transport/protocol/dispatcher.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace railyard {
namespace {

/// Small enough that the copy of one share overlaps the transfer of the last.
constexpr std::size_t kStagedShare = std::size_t{128} << 10;

/// Below this, a second rail saves less than the round trip that it adds to a fence.
constexpr std::size_t kStripeFrom = std::size_t{128} << 10;

/// Several stripes for each lane let lanes of unlike speeds finish together.
std::size_t stripe_of(std::size_t whole, std::size_t lanes) {
  constexpr std::size_t kStripesPerLane = 8;
  constexpr std::size_t kLeast = std::size_t{32} << 10;
  return lanes < 2 ? whole : round_up(whole / (lanes * kStripesPerLane) + 1, kLeast);
}

void charge(Lane& lane, std::size_t bytes) { lane.load += static_cast<double>(bytes) / lane.attempt.way.gbps; }

}  // namespace

Dispatcher::Dispatcher(const Wiring& wiring)
    : me_(wiring.network.me),
      failover_(wiring.network.failover),
      scratch_(wiring.network.scratch),
      status_(wiring.status),
      heap_(wiring.heap, wiring.network.transports),
      messenger_(me_, wiring.network.pe_count, heap_),
      switchboard_(wiring.network, messenger_, heap_),
      completions_(scratch_.first(kScratchBytes).subspan(Switchboard::kScratchBytes), heap_),
      peers_(wiring.network.pe_count) {
  for (const int pe : wiring.mapped) peers_[pe].is_mapped = true;
}

bool Dispatcher::put(int pe, std::uint64_t remote, Local from, std::size_t bytes) {
  Peer& peer = reach(pe, remote, bytes);
  if (from.is_heap()) check_range(from.offset(), bytes, me_);
  ++peer.counts.puts;
  peer.counts.bytes_put += bytes;
  if (bytes <= sizeof(std::uint64_t) && !from.is_heap()) {
    Held word{
        .pe = pe, .remote = remote, .update = {.width = static_cast<std::uint8_t>(bytes)}, .kind = Held::Kind::put};
    std::memcpy(&word.update.operand, from.pointer(), bytes);
    if (hold_behind_fence(word)) return true;
  }
  bool copied = true;
  for (std::size_t at = 0; at < bytes;) {
    at += insist([&] { return try_put(pe, remote + at, from + at, bytes - at, bytes, copied); });
  }
  return copied;
}

std::size_t Dispatcher::put_values(int pe, std::span<const detail::Request> run, std::size_t bytes) {
  Peer& peer = peers_[pe];
  const std::size_t room = peer.express_until == express_count_ ? peer.express->link.room() : 0;
  const auto is_outside = [last = extent_ - bytes](const detail::Request& request) { return request.remote > last; };
  run = run.first(std::min(run.size(), std::max<std::size_t>(room, 1)));
  if (room == 0 || std::any_of(run.begin(), run.end(), is_outside)) {
    put(pe, run[0].remote, Local::at(&run[0].local), bytes);
    return 1;
  }
  Lane& lane = *peer.express;
  peer.counts.puts += run.size();
  peer.counts.bytes_put += run.size() * bytes;
  lane.link.write_values(run, bytes);
  lane.unrepeatable = lane.link.issued;
  return run.size();
}

void Dispatcher::get(int pe, std::uint64_t remote, Local to, std::size_t bytes) {
  Peer& peer = reach(pe, remote, bytes);
  if (to.is_heap()) check_range(to.offset(), bytes, me_);
  ++peer.counts.gets;
  peer.counts.bytes_got += bytes;
  for (std::size_t at = 0; at < bytes;) {
    at += insist([&] { return try_get(pe, remote + at, to + at, bytes - at, bytes); });
  }
  touch(pe);
}

void Dispatcher::atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word) {
  if (remote % update.width != 0) {
    fail(ErrorKind::usage, "an atomic on PE {} is not aligned to its {} bytes", pe, update.width);
  }
  ++peers_[pe].counts.atomics;
  if (pe == me_) {
    check_range(remote, update.width, pe);
    const std::uint64_t old = heap_.atomic(remote, update);
    heap_.finish_copies();
    if (old_word != nullptr) std::memcpy(old_word, &old, sizeof old);
    return;
  }
  const Peer& peer = reach(pe, remote, update.width);
  if (old_word == nullptr && hold_behind_fence({0, pe, remote, update, Held::Kind::atomic})) return;
  insist([&] { return try_atomic(pe, remote, update, old_word); });
  // The caller's next store to a mapped heap bypasses this queue, so the flush cannot wait for a quiet.
  if (peer.is_mapped) insist([&] { return peer.channel->is_open() && flush(peer.channel->main()); });
}

bool Dispatcher::poll() {
  if (messenger_.owes_answers()) send_and_ring();
  bool happened = switchboard_.poll();
  if (messenger_.owes_data()) send_and_ring();
  happened |= completions_.retire();
  if (!held_.empty()) happened |= release_held();
  return happened;
}

std::size_t Dispatcher::try_put(int pe, std::uint64_t remote, Local from, std::size_t left, std::size_t whole,
                                bool& copied) {
  Peer& peer = peers_[pe];
  const Channel& channel = *peer.channel;
  if (!channel.is_open()) return 0;
  const Path path = path_for(channel, whole, true);
  if (!is_in_order(pe, path)) return 0;
  touch(pe);
  if (path == Path::message) {
    copied &= !from.is_heap() || !heap_.on_gpu();
    return messenger_.put(pe, remote, from, left, true);
  }
  Lane& lane = path == Path::main ? channel.main() : channel.least_loaded();
  const std::size_t share = path == Path::main ? left : std::min(left, stripe_of(whole, channel.stripe_count()));
  const std::size_t taken = try_write(lane, remote, from, share, copied, whole > kWatchedBytes);
  if (taken == 0) return 0;
  note_update(pe, lane);
  if (path == Path::stripes) charge(lane, taken);
  if (path == Path::main && !failover_ && lane.link.limits.inline_bytes >= detail::kRequestValueBytes) {
    peer.express = &lane;
    peer.express_until = express_count_;
  }
  return taken;
}

std::size_t Dispatcher::try_write(Lane& lane, std::uint64_t remote, Local from, std::size_t bytes, bool& copied,
                                  bool repeatable) {
  Link& link = lane.link;
  if (!link.has_room()) return 0;
  if (!repeatable && bytes <= link.limits.inline_bytes && !(from.is_heap() && heap_.on_gpu())) {
    std::array<std::byte, Link::kMostInlineBytes> copy;
    if (from.is_heap()) heap_.read(from, copy.data(), bytes);
    heap_.finish_copies();
    link.write_inline(remote, from.is_heap() ? copy.data() : from.pointer(), bytes);
  } else if (reaches(link, from)) {
    bytes = std::min(bytes, link.limits.transfer_bytes);
    link.write(remote, from, bytes);
    copied = false;
  } else {
    bytes = std::min({bytes, link.limits.transfer_bytes, kStagedShare});
    std::byte* const staged = completions_.stage(bytes);
    if (staged == nullptr) return 0;
    std::memcpy(staged, from.pointer(), bytes);
    from = Local::at(staged);
    link.write(remote, from, bytes);
    completions_.add({&link.done, link.issued});
    if (bytes == kStagedShare) switchboard_.ring();
  }
  if (repeatable) {
    lane.note(remote, from, bytes, true);
  } else {
    lane.unrepeatable = link.issued;
  }
  return bytes;
}

std::size_t Dispatcher::try_get(int pe, std::uint64_t remote, Local to, std::size_t left, std::size_t whole) {
  const Channel& channel = *peers_[pe].channel;
  if (!channel.is_open()) return 0;
  const Path path = path_for(channel, whole, false);
  if (path == Path::message) return messenger_.get(pe, remote, to, left);
  Lane& lane = path == Path::main ? channel.main() : channel.least_loaded();
  Link& link = lane.link;
  if (!link.has_room()) return 0;
  std::size_t bytes = std::min(left, link.limits.transfer_bytes);
  if (path == Path::stripes) bytes = std::min(bytes, stripe_of(whole, channel.stripe_count()));
  if (reaches(link, to)) {
    link.read(remote, to, bytes);
    lane.note(remote, to, bytes, false);
  } else {
    bytes = std::min(bytes, kStagedShare);
    const std::byte* const staged = completions_.stage(bytes);
    if (staged == nullptr) return 0;
    link.read(remote, Local::at(staged), bytes);
    lane.note(remote, Local::at(staged), bytes, false);
    completions_.add({&link.done, link.issued, to.pointer(), {staged, bytes}});
    if (bytes == kStagedShare) switchboard_.ring();
  }
  if (path == Path::stripes) charge(lane, bytes);
  owes_inbound_flush_ |= to.is_heap() && lane.attempt.way.flush;
  return bytes;
}

bool Dispatcher::try_atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word) {
  const Channel& channel = *peers_[pe].channel;
  if (!channel.is_open()) return false;
  Lane& lane = channel.main();
  Link& link = lane.link;
  const bool one_sided = link.limits.atomics && !failover_ && is_nic_atomic(update);
  if (!is_in_order(pe, one_sided ? Path::main : Path::message)) return false;
  touch(pe);
  if (!one_sided) return messenger_.atomic(pe, remote, update, old_word);
  if (!link.has_room()) return false;
  if (old_word == nullptr) {
    link.atomic(remote, update, discard());
  } else {
    const std::byte* const staged = completions_.stage(update.width);
    if (staged == nullptr) return false;
    link.atomic(remote, update, Local::at(staged));
    completions_.add({&link.done, link.issued, old_word, {staged, update.width}});
  }
  lane.unrepeatable = link.issued;
  if (update.op != WordOp::load) note_update(pe, lane);
  return true;
}

bool Dispatcher::try_notify(int pe, std::uint64_t remote, std::uint64_t word) {
  Channel& channel = *peers_[pe].channel;
  if (!channel.is_open()) return false;
  bool copied = true;
  if (path_for(channel, sizeof word, true) == Path::main) {
    return try_write(channel.main(), remote, Local::at(&word), sizeof word, copied, false) != 0;
  }
  if (!channel.main().link.limits.ordered) channel.doubt_arrival();
  return messenger_.put(pe, remote, Local::at(&word), sizeof word, false) != 0;
}

Dispatcher::Peer& Dispatcher::reach(int pe, std::uint64_t remote, std::size_t bytes) {
  check_range(remote, bytes, pe);
  Peer& peer = peers_[pe];
  if (peer.channel == nullptr) [[unlikely]]
    peer.channel = &switchboard_.channel(pe);
  return peer;
}

void Dispatcher::check_range(std::uint64_t offset, std::size_t bytes, int pe) const {
  if (offset > extent_ || bytes > extent_ - offset) [[unlikely]] {
    fail(ErrorKind::usage,
         "a kernel's operation on {} bytes of PE {} reaches outside the allocated part of the symmetric heap; pass "
         "addresses that came from allocate()",
         bytes, pe);
  }
}

Dispatcher::Path Dispatcher::path_for(const Channel& channel, std::size_t bytes, bool updates) const {
  const Link::Limits& limits = channel.main().link.limits;
  if (!limits.one_sided || bytes < limits.least_bytes || (updates && failover_ && bytes <= kWatchedBytes)) {
    return Path::message;
  }
  return limits.ordered && (bytes < kStripeFrom || channel.stripe_count() < 2) ? Path::main : Path::stripes;
}

bool Dispatcher::reaches(const Link& link, Local local) const {
  return local.is_heap() || link.limits.any_memory ||
         reinterpret_cast<std::uintptr_t>(local.pointer()) - reinterpret_cast<std::uintptr_t>(scratch_.data()) <
             scratch_.size();
}

/// The watchdog ends the wait if a peer stays silent.
void Dispatcher::wait_for_room(Backoff& backoff) {
  status_.check();
  send_and_ring();
  poll() ? backoff.reset() : backoff.wait();
}

void Dispatcher::send_and_ring() {
  messenger_.send_all();
  switchboard_.ring();
}

}  // namespace railyard
