#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <railyard/detail/protocol.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "memory/heap_access.hpp"
#include "plan/routes/protocol_choice.hpp"
#include "transport/local.hpp"

namespace railyard {

using detail::is_nic_atomic;

/// A link retries for about the job's timeout divided by this, before it fails.
inline constexpr double kRetriesShare = 16;

/// What a transport implements for one reliable connection: a queue pair, or a libfabric address. It carries packets
/// in order and, if NICs reach both heaps, one-sided operations. These start no later than the transport's next
/// ring_doorbell(). Nothing blocks. A link only reports what happens; its Connection decides what follows.
class Link {
 public:
  /// Larger inline writes exist, but cost more than they save.
  static constexpr std::size_t kMostInlineBytes = 256;

  /// A link that is `ordered` must end all its traffic in stop().
  struct Limits : ConnectionFacts {
    bool any_memory = false;  ///< Of the host's. Else only the heap, the scratch memory and what has a key.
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
    good,
    broken,
    refused,  ///< A request was wrong, so another link would fail too.
  };

  virtual ~Link() = default;

  /// What the far end passes to connect() and to take_heap_key(). The key changes when the heap grows, and with
  /// each symmetric buffer.
  virtual std::string address() const = 0;
  virtual std::string heap_key() const = 0;
  virtual void connect(std::string_view address) = 0;
  virtual void take_heap_key(std::string_view key) = 0;

  /// A send buffer, or empty while all are in use. The caller must send a prefix of it, or give it back.
  virtual std::span<std::byte> take_packet() = 0;
  virtual void send(std::span<std::byte> packet) = 0;
  virtual void give_back(std::span<std::byte> packet) = 0;

  /// Each one-sided operation must follow a has_room() that was true. Packets need no such check.
  bool has_room() const { return issued - done < limits.in_flight && *shared_room > 0; }
  std::uint64_t room() const {
    return has_room() ? std::min<std::uint64_t>(limits.in_flight - (issued - done), *shared_room) : 0;
  }

  /// Whether the link's NIC has registered that buffer.
  virtual bool has_key(const LocalBuffer& /*buffer*/) const { return false; }

  /// The same for the peer's NIC and the buffer of that place. Only write(), write_relaxed() and read() take one.
  virtual bool has_remote_key(std::uint64_t /*place*/) const { return false; }

  virtual void write(std::uint64_t remote, Local from, std::size_t bytes) = 0;

  /// As write(), but on the target's PCIe link it may pass earlier writes. What follows still cannot pass it.
  virtual void write_relaxed(std::uint64_t remote, Local from, std::size_t bytes) { write(remote, from, bytes); }

  virtual void read(std::uint64_t remote, Local to, std::size_t bytes) = 0;

  /// Reads the first word of the peer's heap, after the earlier writes and by the same path, which pushes them into its
  /// memory. On an ordered link any read does that.
  virtual void read_behind_writes(Local to) { read(0, to, sizeof(std::uint64_t)); }

  /// Called only if the limits allow them, which by default they do not. An inline write's source is free on return;
  /// an atomic is one that is_nic_atomic() accepts.
  virtual void write_inline(std::uint64_t /*remote*/, const void* /*from*/, std::size_t /*bytes*/) { std::abort(); }
  virtual void atomic(std::uint64_t /*remote*/, WordUpdate /*update*/, Local /*old_word*/) { std::abort(); }

  /// As write_inline() for each of the kernels' requests. There is room for all of them.
  virtual void write_values(std::span<const detail::Request> requests, std::size_t bytes) {
    for (const detail::Request& request : requests) write_inline(request.remote, &request.local, bytes);
  }

  /// On an ordered link, what follows lands after the reads and atomics before.
  virtual void fence() {}

  /// After this nothing more leaves or lands. Returns the packets that were sent but not yet acknowledged.
  virtual std::vector<std::string> stop() = 0;

  /// Follows stop(), once the peer has been told the counts. The transport drops what still arrives.
  virtual void close() { counts_are_final = true; }

  /// Makes a closed link that is ordered as good as new, with a new address. Its counts go on from where they stood.
  virtual void reopen() {
    health = Health::good;
    counts_are_final = false;
  }

  /// For error messages: the devices and addresses at both ends.
  virtual std::string describe() const = 0;

  bool has_unfinished() const { return done < issued; }
  bool has_failed() const { return health != Health::good; }

  /// Keeps the first cause, since later ones only follow from it.
  void fail(Health how, std::string why) {
    if (has_failed()) return;
    health = how;
    cause = std::move(why);
    limits.in_flight = 0;
    on_change();
  }

  void set_port_down(bool is_down) {
    port_is_down = is_down;
    on_change();
  }

  Limits limits;
  std::uint64_t issued = 0;
  std::uint64_t done = 0;  ///< Operations complete in the order that they were issued.
  Counts counts;
  Health health = Health::good;
  std::string cause;
  bool port_is_down = false;  ///< Not yet a failure, since the port may come back before the retries run out.
  bool counts_are_final = false;

  /// How many more operations all the transport's links together may have in flight.
  const std::int64_t* shared_room = &kEndlessRoom;

  /// Called when the link fails or its port changes, since nobody looks at an idle link.
  std::function<void()> on_change = [] {};

 private:
  static constexpr std::int64_t kEndlessRoom = INT64_MAX;
};

}  // namespace railyard
