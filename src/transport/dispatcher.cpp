#include "transport/dispatcher.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace railyard {
namespace {

/// The start of the scratch memory takes the results that nobody wants.
constexpr Buffer kDiscard{Buffer::Region::scratch, 0};
constexpr std::size_t kDiscardBytes = 4096;

/// Small enough that the copy of one share overlaps the transfer of the last.
constexpr std::size_t kStagedShare = std::size_t{128} << 10;

Buffer operator+(Buffer buffer, std::size_t bytes) { return {buffer.region, buffer.offset + bytes}; }

}  // namespace

Dispatcher::Dispatcher(const Wiring& wiring)
    : me_(wiring.me),
      scratch_(wiring.scratch),
      transports_(wiring.transports),
      timeout_(wiring.timeout),
      status_(wiring.status),
      heap_(wiring.heap, wiring.transports),
      messenger_(wiring.me, wiring.connections, heap_),
      completions_(wiring.scratch.subspan(kDiscardBytes, kScratchBytes - kDiscardBytes), heap_) {
  for (Connection* connection : wiring.connections) {
    peers_.push_back({connection, connection != nullptr ? connection->one_sided() : nullptr});
  }
  for (const int pe : wiring.mapped) peers_[pe].is_mapped = true;
}

template <class Attempt>
auto Dispatcher::insist(int pe, Attempt attempt) {
  auto result = attempt();
  if (!result) [[unlikely]] {
    Stopwatch waited;
    Backoff backoff;
    while (!(result = attempt())) wait_for_room(pe, waited, backoff);
  }
  return result;
}

bool Dispatcher::put(int pe, std::uint64_t remote, Local from, std::size_t bytes) {
  Peer& peer = reach(pe, remote, bytes);
  if (from.is_heap()) check_range(from.offset(), bytes, me_);
  keep_order(pe, peer, peer.nic != nullptr);
  bool source_is_free = true;
  if (peer.nic != nullptr) {
    source_is_free = write(pe, remote, from, bytes);
    leave_unflushed(pe);
  } else {
    for (std::size_t at = 0; at < bytes;) {
      at += insist(pe, [&] { return messenger_.put(pe, remote + at, from + at, bytes - at, true); });
    }
    source_is_free = !from.is_heap() || !heap_.on_gpu();
  }
  touch(pe);
  return source_is_free;
}

void Dispatcher::notify(int pe, std::uint64_t remote, std::uint64_t word) {
  Peer& peer = reach(pe, remote, sizeof word);
  if (peer.nic != nullptr) {
    write(pe, remote, Local::at(&word), sizeof word);
  } else {
    insist(pe, [&] { return messenger_.put(pe, remote, Local::at(&word), sizeof word, false); });
  }
}

void Dispatcher::get(int pe, std::uint64_t remote, Local to, std::size_t bytes) {
  Peer& peer = reach(pe, remote, bytes);
  if (to.is_heap()) check_range(to.offset(), bytes, me_);
  if (peer.nic != nullptr) {
    read(pe, remote, to, bytes);
  } else {
    for (std::size_t at = 0; at < bytes;) {
      at += insist(pe, [&] { return messenger_.get(pe, remote + at, to + at, bytes - at); });
    }
  }
  touch(pe);
}

void Dispatcher::atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word) {
  if (remote % update.width != 0) {
    fail(ErrorKind::usage, "an atomic on PE {} is not aligned to its {} bytes", pe, update.width);
  }
  if (pe == me_) {
    check_range(remote, update.width, pe);
    const std::uint64_t old = heap_.atomic(remote, update);
    heap_.finish_copies();
    if (old_word != nullptr) std::memcpy(old_word, &old, sizeof old);
    return;
  }
  Peer& peer = reach(pe, remote, update.width);
  const bool one_sided = peer.nic != nullptr && peer.nic->limits.atomics && is_nic_atomic(update);
  keep_order(pe, peer, one_sided);
  if (!one_sided) {
    insist(pe, [&] { return messenger_.atomic(pe, remote, update, old_word); });
  } else if (old_word == nullptr) {
    nic_with_room(pe).atomic(remote, update, kDiscard);
  } else {
    OneSided& nic = nic_with_room(pe);
    const std::byte* const staged = insist(pe, [&] { return completions_.stage(update.width); });
    nic.atomic(remote, update, in_scratch(staged));
    completions_.add({pe, &nic.done, nic.issued, old_word, {staged, update.width}});
  }
  // The caller's next store to a mapped heap bypasses this queue, so the flush cannot wait for a quiet.
  if (one_sided && update.op != WordOp::load) peer.is_mapped ? flush(pe) : leave_unflushed(pe);
  touch(pe);
}

void Dispatcher::quiet() {
  for (const int pe : unflushed_) {
    flush(pe);
    peers_[pe].unflushed = false;
    touch(pe);
  }
  unflushed_.clear();
}

void Dispatcher::probe_all() {
  for (int pe = 0; pe < std::ssize(peers_); ++pe) {
    if (peers_[pe].connection == nullptr) continue;
    insist(pe, [&] { return messenger_.flush(pe); });
    touch(pe);
  }
}

std::uint64_t Dispatcher::submit() {
  send_and_ring();
  for (const int pe : touched_) {
    Peer& peer = peers_[pe];
    peer.touched = false;
    if (peer.nic != nullptr) {
      const bool flushes = read_into_heap_ && heap_.kernels_need_flush();
      completions_.add({pe, &peer.nic->done, peer.nic->issued, nullptr, {}, flushes});
    }
    if (messenger_.acked(pe) < messenger_.numbered(pe)) {
      completions_.add({pe, &messenger_.acked(pe), messenger_.numbered(pe)});
    }
  }
  touched_.clear();
  read_into_heap_ = false;
  return completions_.ticket();
}

bool Dispatcher::poll() {
  if (messenger_.owes_answers()) send_and_ring();
  bool happened = false;
  for (Transport* transport : transports_) happened |= transport->poll(messenger_);
  if (messenger_.owes_data()) send_and_ring();
  happened |= completions_.retire();
  watch_for_silence();
  return happened;
}

Dispatcher::Peer& Dispatcher::reach(int pe, std::uint64_t remote, std::size_t bytes) {
  check_range(remote, bytes, pe);
  Peer& peer = peers_[pe];
  if (peer.connection == nullptr) [[unlikely]] {
    fail(ErrorKind::system,
         "atomics on PE {} need a network, since those of several processors are not atomic with each other on this "
         "route; add verbs or fabric to RAILYARD_TRANSPORTS",
         pe);
  }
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

void Dispatcher::keep_order(int pe, Peer& peer, bool one_sided) {
  // A fence costs nothing until the next update of that PE, and nothing then unless the way of delivery changes.
  if (std::exchange(peer.epoch, epoch_) != epoch_) {
    messenger_.fence(pe);
    if (peer.nic != nullptr) {
      peer.nic->fence();
      peer.follows_packet = messenger_.numbered(pe);
      peer.flush_before_message = peer.unflushed || peer.nic->done < peer.nic->issued;
    }
  }
  if (one_sided) {
    insist(pe, [&] { return messenger_.acked(pe) >= peer.follows_packet; });
  } else if (std::exchange(peer.flush_before_message, false)) {
    insist(pe, [&] { return messenger_.flush(pe); });
  }
}

void Dispatcher::leave_unflushed(int pe) {
  if (!std::exchange(peers_[pe].unflushed, true)) unflushed_.push_back(pe);
}

/// An update is acknowledged before it has crossed the target's PCIe link; a read behind it is not.
void Dispatcher::flush(int pe) { nic_with_room(pe).read(0, kDiscard, sizeof(std::uint64_t)); }

void Dispatcher::touch(int pe) {
  if (!std::exchange(peers_[pe].touched, true)) touched_.push_back(pe);
}

std::optional<Buffer> Dispatcher::registered(Local local) const {
  if (local.is_heap()) return Buffer{Buffer::Region::heap, local.offset()};
  const Buffer buffer = in_scratch(local.pointer());
  return buffer.offset < scratch_.size() ? std::optional(buffer) : std::nullopt;
}

Buffer Dispatcher::in_scratch(const std::byte* pointer) const {
  return {Buffer::Region::scratch,
          reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(scratch_.data())};
}

OneSided& Dispatcher::nic_with_room(int pe) {
  OneSided& nic = *peers_[pe].nic;
  insist(pe, [&] { return nic.has_room(); });
  return nic;
}

bool Dispatcher::write(int pe, std::uint64_t remote, Local from, std::size_t bytes) {
  const OneSided::Limits& limits = peers_[pe].nic->limits;
  if (bytes <= limits.inline_bytes && !from.is_heap()) {
    nic_with_room(pe).write_inline(remote, from.pointer(), bytes);
    return true;
  }
  if (bytes <= limits.inline_bytes && !heap_.on_gpu()) {
    std::array<std::byte, OneSided::kMostInlineBytes> copy;
    heap_.read(from, copy.data(), bytes);
    heap_.finish_copies();
    nic_with_room(pe).write_inline(remote, copy.data(), bytes);
    return true;
  }
  const std::optional<Buffer> source = registered(from);
  const std::size_t largest = source ? limits.transfer_bytes : std::min(limits.transfer_bytes, kStagedShare);
  for (std::size_t at = 0; at < bytes; at += largest) {
    const std::size_t share = std::min(largest, bytes - at);
    OneSided& nic = nic_with_room(pe);
    if (source) {
      nic.write(remote + at, *source + at, share);
      continue;
    }
    std::byte* const staged = insist(pe, [&] { return completions_.stage(share); });
    std::memcpy(staged, from.pointer() + at, share);
    nic.write(remote + at, in_scratch(staged), share);
    completions_.add({pe, &nic.done, nic.issued});
    if (share == largest) send_and_ring();
  }
  return !source;
}

void Dispatcher::read(int pe, std::uint64_t remote, Local to, std::size_t bytes) {
  const OneSided::Limits& limits = peers_[pe].nic->limits;
  const std::optional<Buffer> target = registered(to);
  const std::size_t largest = target ? limits.transfer_bytes : std::min(limits.transfer_bytes, kStagedShare);
  for (std::size_t at = 0; at < bytes; at += largest) {
    const std::size_t share = std::min(largest, bytes - at);
    OneSided& nic = nic_with_room(pe);
    if (target) {
      nic.read(remote + at, *target + at, share);
      continue;
    }
    const std::byte* const staged = insist(pe, [&] { return completions_.stage(share); });
    nic.read(remote + at, in_scratch(staged), share);
    completions_.add({pe, &nic.done, nic.issued, to.pointer() + at, {staged, share}});
    if (share == largest) send_and_ring();
  }
  read_into_heap_ |= to.is_heap();
}

void Dispatcher::wait_for_room(int pe, Stopwatch& waited, Backoff& backoff) {
  status_.check();
  send_and_ring();
  if (poll()) {
    backoff.reset();
    return;
  }
  if (!backoff.spinning() && waited.elapsed() > timeout_) fail_on_silence(pe);
  backoff.wait();
}

void Dispatcher::send_and_ring() {
  messenger_.send_all();
  for (Transport* transport : transports_) transport->ring();
}

void Dispatcher::watch_for_silence() {
  constexpr std::uint64_t kPollsPerLook = 128;
  const Completions::Step* const oldest = completions_.oldest();
  if (oldest == nullptr || ++idle_polls_ % kPollsPerLook != 0) return;
  const std::pair<const void*, std::uint64_t> progress{oldest->counter, *oldest->counter};
  if (std::exchange(last_progress_, progress) != progress) silence_.reset();
  if (silence_.elapsed() > timeout_) fail_on_silence(oldest->pe);
}

void Dispatcher::fail_on_silence(int pe) const {
  fail(ErrorKind::timeout,
       "no answer in {:g} s from {}; check that the two addresses reach each other (`railyard explain` shows the "
       "other routes), or raise RAILYARD_TIMEOUT",
       timeout_.count(), peers_[pe].connection->describe());
}

}  // namespace railyard
