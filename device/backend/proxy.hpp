#pragma once

#include <railyard/device/backend/proxy_ring.hpp>
#include <railyard/device/backend/registered_buffers.hpp>
#include <railyard/device/core/checks.hpp>

namespace railyard::detail {

/// The source is in the GPU's own memory, so one load in flight will do.
RAILYARD_STEP void copy_into_slot(std::byte* slot, const void* from, unsigned bytes) {
  copy<Thread, 1>(target::Copy::put, target::global(slot), from, bytes);
}

RAILYARD_STEP void copy_out_of_slot(void* to, const std::byte* slot, unsigned bytes) {
  copy<Thread>(target::Copy::get, to, target::global(slot), bytes);
}

/// Operations as requests, which a host thread takes from a queue and carries out over the network.
/// dispatch.hpp describes each call.
class ProxyBackend {
 public:
  RAILYARD_DEVICE ProxyBackend(DeviceState* state, unsigned queue, int pe) : state_(state), queue_(queue), pe_(pe) {}

  template <class T>
  RAILYARD_DEVICE void put_word(RequestOp op, T* to, T value) const {
    in_queue([&](QueueRef queue) { push(queue, header_of(op, pe_, sizeof(T)), offset_of(to), to_word(value)); });
  }

  template <class T>
  RAILYARD_DEVICE T get_word(const T* from) const {
    std::uint64_t word = 0;
    in_queue([&](QueueRef queue) { word = take_word(queue, fetch_into_slot(queue, from, sizeof(T))); });
    return from_word<T>(word);
  }

  template <class Group>
  RAILYARD_DEVICE void put(void* to, const void* from, std::size_t bytes, bool blocking) const {
    // Up to here, a copy into a bounce slot frees a blocking put's source sooner than a round trip does.
    constexpr std::size_t kCopiedBytes = 512;
    in_queue<Group>([&](QueueRef queue) {
      const target::Lane lane = lane_in<Group>();
      if (bytes <= kRequestValueBytes) {
        if (lane.rank == 0 && bytes != 0) put_in_request(queue, to, from, static_cast<unsigned>(bytes));
      } else if (goes_in_one_request<Group>(state_, from, bytes) && (!blocking || bytes > kCopiedBytes)) {
        if (lane.rank == 0) transfer_in_place(queue, RAILYARD_REQUEST_PUT_HEAP, to, from, bytes, blocking);
      } else {
        RAILYARD_ROLLED
        for (std::size_t at = lane.rank * kBounceBytes; at < bytes; at += lane.count * kBounceBytes) {
          const BounceSlot slot = take_bounce_slot(queue);
          copy_into_slot(slot.data(queue), shifted(from, at), bounce_share(bytes - at));
          send_slot(queue, slot, shifted(to, at), bounce_share(bytes - at));
        }
      }
    });
  }

  template <class Group>
  RAILYARD_DEVICE void get(void* to, const void* from, std::size_t bytes, bool blocking) const {
    in_queue<Group>([&](QueueRef queue) {
      const target::Lane lane = lane_in<Group>();
      if (target::kL2SeesNicWrites ? goes_in_one_request<Group>(state_, to, bytes) : in_heap(state_, to)) {
        if (lane.rank == 0 && bytes != 0)
          transfer_in_place(queue, RAILYARD_REQUEST_GET_HEAP, from, to, bytes, blocking);
      } else {
        // Only this thread can copy a slot to where the data belongs, so even a non-blocking get waits.
        RAILYARD_ROLLED
        for (std::size_t at = lane.rank * kBounceBytes; at < bytes; at += lane.count * kBounceBytes) {
          const BounceSlot slot = fetch_into_slot(queue, shifted(from, at), bounce_share(bytes - at));
          copy_out_of_slot(shifted(to, at), slot.data(queue), bounce_share(bytes - at));
          slot.free(queue);
        }
      }
    });
  }

  template <class Group, std::size_t ElementBytes, class Use>
  RAILYARD_DEVICE void read(const void* from, std::size_t bytes, Use use) const {
    static_assert(ElementBytes <= kBounceBytes, "an element must fit in a bounce slot");
    constexpr unsigned kEach = kBounceBytes / ElementBytes * ElementBytes;
    in_queue<Group>([&](QueueRef queue) {
      RAILYARD_ROLLED
      for (std::size_t at = lane_in<Group>().rank * kEach; at < bytes; at += lane_in<Group>().count * kEach) {
        const auto share = [&] { return bytes - at < kEach ? static_cast<unsigned>(bytes - at) : kEach; };
        const BounceSlot slot = slow_path(
            [=, *this, piece = shifted(from, at), most = share()] { return fetch_into_slot(queue, piece, most); });
        use(at, slot.data(queue), share(), lane_in<Thread>());
        slot.free(queue);
      }
    });
  }

  /// A transfer between heaps in two parts, for the thread that acts for a group. The first returns a number above 0.
  RAILYARD_DEVICE std::uint64_t start(RequestOp op, const void* remote, const void* local, std::size_t bytes) const {
    std::uint64_t end = 0;
    target::release();
    in_queue(
        [&](QueueRef queue) { end = push(queue, header_of(op, pe_), offset_of(remote), offset_of(local), bytes); });
    return end;
  }

  RAILYARD_DEVICE void await(std::uint64_t end) const { await_completion({state_, queue_}, pe_, end); }

  template <class Word>
  RAILYARD_DEVICE void atomic(RequestOp op, Word* word, WordUpdate update) const {
    in_queue([&](QueueRef queue) {
      const std::uint64_t header = header_of(op, pe_, update.width, update.op);
      const std::uint64_t end = push(queue, header, offset_of(word), update.operand);
      // Puts to a mapped heap bypass the queue, so no fence could keep a later one behind this atomic.
      if (is_mapped(state_->routes[pe_].offset)) await_completion(queue, pe_, end);
    });
  }

  template <class Word>
  RAILYARD_DEVICE Word fetch_atomic(Word* word, WordUpdate update) const {
    std::uint64_t old = 0;
    in_queue([&](QueueRef queue) {
      const BounceSlot slot = take_bounce_slot(queue);
      const std::uint64_t header = header_of(RAILYARD_REQUEST_FETCH_ATOMIC, pe_, update.width, update.op);
      // An address outside the heap must not spill into the slot's bits, and must stay outside for the proxy to refuse.
      const std::uint64_t offset = in_heap(state_, word) ? offset_of(word) : state_->heap_size;
      const std::uint64_t remote = slot.index() << kOffsetBits | offset;
      await_completion(queue, pe_, push(queue, header, remote, update.operand, update.expected));
      old = take_word(queue, slot);
    });
    return static_cast<Word>(old);
  }

  /// The proxy keeps a signal's request behind those of its data.
  RAILYARD_DEVICE void order_before_signal(SignalOp /*op*/) const {}

  static RAILYARD_DEVICE void fence(QueueSet job) {
    RAILYARD_ROLLED
    for (QueueRef queue{job.state, 0}; queue.index != job.queue_count; ++queue.index) {
      if (target::load(&queue->claimed) == target::load(&queue->fence_end)) continue;  // it ends in a fence already
      const std::uint64_t end = push(queue, header_of(RAILYARD_REQUEST_FENCE));
      target::store(&queue->fence_end, end);
    }
  }

  /// It asks all queues before it waits for any, so that their round trips overlap.
  static RAILYARD_DEVICE void quiet(QueueSet job) {
    // Beside send queues these are mostly idle, and a request would cost a round trip through the host.
    const bool skips_idle = job.has_doorbells && target::load(&job.state->kernel_status->host_has_posted) == 0;
    RAILYARD_ROLLED
    for (QueueRef queue{job.state, 0}; queue.index != job.queue_count; ++queue.index) {
      if (skips_idle && target::load(&queue->claimed) == target::load(&queue->quiet_end)) continue;
      const std::uint64_t end = push(queue, header_of(RAILYARD_REQUEST_QUIET));
      target::store_max(&queue->quiet_end, end);
    }
    RAILYARD_ROLLED
    for (QueueRef queue{job.state, 0}; queue.index != job.queue_count; ++queue.index) await_quiet(queue);
  }

 private:
  template <class Group = Thread, class Body>
  RAILYARD_DEVICE void in_queue(Body body) const {
    in_one_queue<Group>(queue_, [&](unsigned index) { body(QueueRef{state_, index}); });
  }

  RAILYARD_DEVICE std::uint64_t offset_of(const void* symmetric) const { return heap_offset(state_, symmetric); }

  static RAILYARD_DEVICE unsigned bounce_share(std::size_t left) { return left < kBounceBytes ? left : kBounceBytes; }

  RAILYARD_DEVICE void put_in_request(QueueRef queue, void* to, const void* from, unsigned bytes) const {
    const std::uint64_t high = bytes > 8 ? pack(from, 8, bytes) : 0;
    const std::uint64_t low = pack(from, 0, bytes > 8 ? 8 : bytes);
    push(queue, header_of(RAILYARD_REQUEST_PUT_VALUE, pe_, bytes), offset_of(to), low, high);
  }

  RAILYARD_DEVICE void transfer_in_place(QueueRef queue, RequestOp op, const void* remote, const void* local,
                                         std::size_t bytes, bool blocking) const {
    target::release();  // a NIC is to read or overwrite what the group has stored
    const std::uint64_t end = push(queue, header_of(op, pe_), offset_of(remote), offset_of(local), bytes);
    if (blocking) await_completion(queue, pe_, end);
  }

  RAILYARD_DEVICE void send_slot(QueueRef queue, BounceSlot slot, void* to, unsigned bytes) const {
    const std::uint64_t number = reserve(queue);
    slot.free_after(queue, pe_, number + 1);  // its release also puts the slot's data before the request
    fill(queue, number, header_of(RAILYARD_REQUEST_PUT_BOUNCE, pe_), offset_of(to), slot.index(), bytes);
  }

  /// Returns a slot that holds the data. The caller must free it.
  RAILYARD_DEVICE BounceSlot fetch_into_slot(QueueRef queue, const void* from, unsigned bytes) const {
    const BounceSlot slot = take_bounce_slot(queue);
    const std::uint64_t header = header_of(RAILYARD_REQUEST_GET_BOUNCE, pe_);
    await_completion(queue, pe_, push(queue, header, offset_of(from), slot.index(), bytes));
    return slot;
  }

  static RAILYARD_DEVICE std::uint64_t take_word(QueueRef queue, BounceSlot slot) {
    const std::uint64_t word = target::load(reinterpret_cast<const std::uint64_t*>(slot.data(queue)));
    slot.free(queue);
    return word;
  }

  DeviceState* state_;
  unsigned queue_;
  int pe_;
};

}  // namespace railyard::detail
