#pragma once

// What a network offers. Nothing here blocks or is thread-safe, unless it says so.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "memory/block.hpp"
#include "memory/heap_access.hpp"

namespace railyard {

/// Local memory that a NIC reaches.
struct Buffer {
  enum class Region : std::uint8_t { heap, scratch };

  Region region;
  std::uint64_t offset;
};

/// A NIC's own access to one peer's heap. Operations start at the transport's next ring(), and finish in order.
/// Each must follow a has_room() that was true; packets that are sent in between do not take that room.
class OneSided {
 public:
  /// Larger inline writes exist, but cost more than they save.
  static constexpr std::size_t kMostInlineBytes = 256;

  struct Limits {
    std::size_t inline_bytes = 0;
    std::size_t transfer_bytes = 0;
    std::uint64_t in_flight = 0;
    bool atomics = false;  ///< The NIC at the far end is the one updater of that heap.
  };

  virtual ~OneSided() = default;

  bool has_room() const { return issued - done < limits.in_flight; }

  /// `from` is free on return.
  virtual void write_inline(std::uint64_t remote, const void* from, std::size_t bytes) = 0;
  virtual void write(std::uint64_t remote, Buffer from, std::size_t bytes) = 0;
  virtual void read(std::uint64_t remote, Buffer to, std::size_t bytes) = 0;

  /// Takes only what is_nic_atomic() accepts.
  virtual void atomic(std::uint64_t remote, WordUpdate update, Buffer old_word) = 0;

  /// What follows on this connection, packets included, lands after the operations before.
  virtual void fence() = 0;

  Limits limits;
  std::uint64_t issued = 0;
  std::uint64_t done = 0;
};

inline bool is_nic_atomic(WordUpdate update) {
  return update.width == 8 &&
         (update.op == WordOp::add || update.op == WordOp::compare_swap || update.op == WordOp::load);
}

/// Carries packets to one peer, reliably and in order.
class Connection {
 public:
  virtual ~Connection() = default;

  /// Empty while all buffers are in use. Each one taken must be sent.
  virtual std::span<std::byte> take_packet() = 0;

  /// Takes the front part of such a buffer. It leaves at the transport's next ring() at the latest.
  virtual void send(std::span<std::byte> packet) = 0;

  /// Null unless NICs reach the heaps at both ends.
  virtual OneSided* one_sided() { return nullptr; }

  /// For messages: the peer, and the devices and addresses at both ends.
  virtual std::string describe() const = 0;
};

class PacketReceiver {
 public:
  virtual void receive(std::span<const std::byte> packet) = 0;

 protected:
  ~PacketReceiver() = default;
};

/// Does atomics on this PE's own heap, atomically with those of its peers' NICs. The call waits for the result.
using NicUpdater = std::function<std::uint64_t(std::uint64_t offset, WordUpdate update)>;

class Transport {
 public:
  virtual ~Transport() = default;

  /// What that PE passes to its connect().
  virtual std::string address_for(int pe) const = 0;
  virtual Connection& connect(int pe, std::string_view address) = 0;

  /// Opens the heap's first `bytes` to peers, who must then be given new keys.
  virtual void expose(std::size_t /*bytes*/) {}
  virtual std::string keys_for(int /*pe*/) const { return {}; }
  virtual void take_keys(int /*pe*/, std::string_view /*keys*/) {}

  /// Starts all that the connections hold, with one doorbell for each.
  virtual void ring() = 0;

  /// True if something finished or arrived. Throws if a connection has failed.
  virtual bool poll(PacketReceiver& receiver) = 0;

  /// Waits until what NICs have written to the heap has reached its memory.
  virtual void flush_inbound() {}

  /// Whether kernels need flush_inbound() before they read what has arrived.
  virtual bool kernels_need_flush() const { return false; }

  /// Empty unless a NIC of this transport is the heap's updater.
  virtual NicUpdater updater() { return {}; }
};

/// Gives zeroed host memory that a GPU can copy to and from, on a NUMA node if one is named.
using AllocatePinned = std::function<MemoryBlock(std::size_t bytes, std::optional<int> node)>;

}  // namespace railyard
