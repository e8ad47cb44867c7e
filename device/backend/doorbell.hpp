#pragma once

#include <railyard/device/backend/send_order.hpp>
#include <railyard/device/backend/send_transfers.hpp>

namespace railyard::detail {

/// Operations as work requests, which the kernel writes into a NIC's send queues. dispatch.hpp describes each call.
/// The route lets only what a NIC can do through: the atomics of is_nic_atomic(), and transfers whose local end is in
/// the heap or, for a put, fits in the request.
class DoorbellBackend {
 public:
  RAILYARD_DEVICE DoorbellBackend(DeviceState* state, unsigned home) : state_(state), home_(home) {}

  template <class T>
  RAILYARD_DEVICE void put_word(RequestOp op, T* to, T value) const {
    in_queue([&](SendQueueRef home) {
      start(home, op == RAILYARD_REQUEST_NOTIFY ? Role::unawaited : Role::update, offset_of(to),
            ValuePayload{to_word(value), 0, sizeof(T), op == RAILYARD_REQUEST_SIGNAL_SET});
    });
  }

  template <class T>
  RAILYARD_DEVICE T get_word(const T* from) const {
    std::uint64_t word = 0;
    in_queue(
        [&](SendQueueRef home) { word = fetch(home, Role::unawaited, offset_of(from), WordPayload{0, sizeof(T)}); });
    return from_word<T>(word);
  }

  template <class Group>
  RAILYARD_DEVICE void put(void* to, const void* from, std::size_t bytes, bool blocking) const {
    in_queue<Group>([&](SendQueueRef home) {
      if (!is_leader<Group>() || bytes == 0) return;
      bytes <= kRequestValueBytes ? put_in_request(home, to, from, static_cast<unsigned>(bytes))
                                  : between_heaps(home, false, to, from, bytes, blocking);
    });
  }

  template <class Group>
  RAILYARD_DEVICE void get(void* to, const void* from, std::size_t bytes, bool blocking) const {
    in_queue<Group>([&](SendQueueRef home) {
      if (is_leader<Group>()) between_heaps(home, true, from, to, bytes, blocking);
    });
  }

  RAILYARD_DEVICE void atomic(RequestOp op, std::uint64_t* word, WordUpdate update) const {
    in_queue([&](SendQueueRef home) {
      start(home, Role::update, offset_of(word),
            AtomicPayload{update.operand, 0, kUnwantedResult, true, op == RAILYARD_REQUEST_SIGNAL_ADD});
      land_if_peer_is_mapped(home);
    });
  }

  RAILYARD_DEVICE std::uint64_t fetch_atomic(std::uint64_t* word, WordUpdate update) const {
    // An add of 0 would write the word back, and so could undo a neighbour's store.
    if (update.op == WordOp::load) return get_word(word);
    std::uint64_t old = 0;
    in_queue([&](SendQueueRef home) {
      old = fetch(home, Role::update, offset_of(word),
                  AtomicPayload{update.operand, update.expected, 0, update.op == WordOp::add, false});
      land_if_peer_is_mapped(home);
    });
    return old;
  }

  RAILYARD_DEVICE void order_before_signal(SignalOp op) const {
    in_queue([=](SendQueueRef home) {
      RAILYARD_ROLLED
      for (unsigned rail = home->rails; rail-- != 0;) {
        const auto order = [=] {
          return op == SignalOp::set ? home.after(rail)->before_set : home.after(rail)->before_add;
        };
        if (order() != RAILYARD_ORDER_BY_QUEUE) flush(home.after(rail));
        if (order() == RAILYARD_ORDER_BY_WAIT) await_published(home.after(rail));
      }
    });
  }

 private:
  template <class Group = Thread, class Body>
  RAILYARD_DEVICE void in_queue(Body body) const {
    in_one_queue<Group>(home_, [&](unsigned index) { body(SendQueueRef{state_, index}); });
  }

  RAILYARD_DEVICE std::uint64_t offset_of(const void* symmetric) const { return heap_offset(state_, symmetric); }

  /// Puts to a mapped heap are plain stores, so nothing else could keep a later one behind an atomic.
  static RAILYARD_DEVICE void land_if_peer_is_mapped(SendQueueRef home) {
    if (!home->peer_is_mapped) return;
    flush(home);
    await_published(home);
  }

  RAILYARD_DEVICE void put_in_request(SendQueueRef home, void* to, const void* from, unsigned bytes) const {
    const std::uint64_t high = bytes > 8 ? pack(from, 8, bytes) : 0;
    const std::uint64_t low = pack(from, 0, bytes > 8 ? 8 : bytes);
    start(home, Role::update, offset_of(to), ValuePayload{low, high, static_cast<std::uint16_t>(bytes), false});
  }

  RAILYARD_DEVICE void between_heaps(SendQueueRef home, bool is_read, const void* remote, const void* local,
                                     std::size_t bytes, bool blocking) const {
    RAILYARD_ROLLED
    for (std::size_t at = 0; at < bytes;) {
      const Stripe stripe =
          bytes < kBulkBytes ? Stripe{0, static_cast<unsigned>(bytes)} : stripe_at(home.unhoisted(), at, bytes);
      const HeapPayload payload{shifted(local, at), stripe.bytes, is_read};
      const std::uint64_t offset = offset_of(remote) + at;
      at += stripe.bytes;
      target::by_value(stripe.rail, [&](unsigned rail) { start(home.after(rail), Role::update, offset, payload); });
    }
    if (!blocking) return;
    RAILYARD_ROLLED
    for (unsigned rail = bytes < kBulkBytes ? 1 : home->rails; rail-- != 0;) await_published(home.after(rail));
    if (is_read) target::acquire();
  }

  DeviceState* state_;
  unsigned home_;
};

}  // namespace railyard::detail
