#pragma once

#include <cstdlib>
#include <railyard/detail/protocol.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "memory/heap_access.hpp"
#include "transport/local.hpp"

namespace railyard {

inline bool is_nic_atomic(WordUpdate update) {
  return update.width == 8 &&
         (update.op == WordOp::add || update.op == WordOp::compare_swap || update.op == WordOp::load);
}

/// A link retries for about the job's timeout over this before it fails.
inline constexpr double kRetriesShare = 16;

/// One reliable connection to one peer: a queue pair, or a libfabric address. It carries packets in order and, if NICs
/// reach both heaps, one-sided operations. All starts at its transport's next ring(). Nothing blocks.
class Link {
 public:
  /// Larger inline writes exist, but cost more than they save.
  static constexpr std::size_t kMostInlineBytes = 256;

  struct Limits {
    bool one_sided = false;
    bool atomics = false;     ///< The NIC at the far end is the one updater of that heap.
    bool any_memory = false;  ///< Else it reaches only the heap and the scratch memory.

    /// As on a queue pair: writes and packets land in order, but a finished write may still be on its way to memory;
    /// and silence() works. On other links a write lands at any time until it is finished.
    bool ordered = false;

    std::size_t least_bytes = 0;  ///< A smaller transfer is faster by message.
    std::size_t inline_bytes = 0;
    std::size_t transfer_bytes = 0;
    std::uint64_t in_flight = 0;
  };

  struct Counts {
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_read = 0;
    std::uint64_t packets_sent = 0;
    std::uint64_t packets_received = 0;
    std::uint64_t doorbells = 0;
  };

  enum class Health : std::uint8_t {
    sound,
    broken,
    refused,  ///< A request was wrong, so another link would fail too.
  };

  virtual ~Link() = default;

  /// What the far end passes to connect() and to take_heap_key(). The key changes when the heap grows.
  virtual std::string address() const = 0;
  virtual std::string heap_key() const = 0;
  virtual void connect(std::string_view address) = 0;
  virtual void take_heap_key(std::string_view key) = 0;

  /// Empty while all buffers are in use. Each one taken must be sent, as its front part, or given back.
  virtual std::span<std::byte> take_packet() = 0;
  virtual void send(std::span<std::byte> packet) = 0;
  virtual void give_back(std::span<std::byte> packet) = 0;

  /// Each one-sided operation must follow a has_room() that was true. Packets do not take that room.
  bool has_room() const { return issued - done < limits.in_flight; }
  std::uint64_t room() const { return has_room() ? limits.in_flight - (issued - done) : 0; }

  virtual void write(std::uint64_t remote, Local from, std::size_t bytes) = 0;
  virtual void read(std::uint64_t remote, Local to, std::size_t bytes) = 0;

  /// Reads the first word of the peer's heap, by the way that the earlier writes took and after them. That pushes them
  /// into its memory. An ordered link needs no more than read().
  virtual void read_behind_writes(Local to) { read(0, to, sizeof(std::uint64_t)); }

  /// Only within the limits, which by default allow neither. An inline write's source is free on return; an atomic is
  /// one that is_nic_atomic() accepts.
  virtual void write_inline(std::uint64_t /*remote*/, const void* /*from*/, std::size_t /*bytes*/) { std::abort(); }
  virtual void atomic(std::uint64_t /*remote*/, WordUpdate /*update*/, Local /*old_word*/) { std::abort(); }

  /// As write_inline() for each of the kernels' requests, for all of which there is room.
  virtual void write_values(std::span<const detail::Request> requests, std::size_t bytes) {
    for (const detail::Request& request : requests) write_inline(request.remote, &request.local, bytes);
  }

  /// What follows on an ordered link, packets included, lands after the operations before.
  virtual void fence() {}

  /// Nothing more leaves or lands. Returns the last packets that were sent, whose arrival is unknown.
  virtual std::vector<std::string> silence() = 0;

  /// For messages: the devices and addresses at both ends.
  virtual std::string describe() const = 0;

  bool has_unfinished() const { return done < issued; }
  bool has_failed() const { return health != Health::sound; }

  /// The first cause stays, as later ones only follow from it.
  void fail(Health how, std::string why) {
    if (has_failed()) return;
    health = how;
    cause = std::move(why);
    limits.in_flight = 0;
  }

  Limits limits;
  std::uint64_t issued = 0;
  std::uint64_t done = 0;  ///< Operations finish in the order that they were issued.
  Counts counts;
  Health health = Health::sound;
  std::string cause;
  bool is_sealed = false;     ///< The peer has been told its counts, so what comes later is dropped.
  bool port_is_down = false;  ///< No failure yet, since it may come back before the retries run out.
};

}  // namespace railyard
