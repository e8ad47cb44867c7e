#pragma once

#include <functional>
#include <memory>

#include "base/settings.hpp"
#include "memory/heap_memory.hpp"
#include "plan/routes/candidate_path.hpp"
#include "transport/link.hpp"

namespace railyard {

class PacketReceiver {
 public:
  virtual void receive(std::span<const std::byte> packet) = 0;

 protected:
  ~PacketReceiver() = default;
};

/// One open NIC, or libfabric's TCP, with its links. Nothing here is thread-safe, or blocks unless it says so.
class Transport {
 public:
  virtual ~Transport() = default;

  /// The link lives as long as the transport does.
  virtual Link& open(int pe, const CandidatePath& way) = 0;

  /// Opens the heap's first `bytes` to peers, who must then be given new keys.
  virtual void expose(std::size_t /*bytes*/) {}

  /// Starts all that the links hold, with one doorbell for each.
  virtual void ring() = 0;

  /// True if something finished or arrived. A link that has failed says so in its health.
  virtual bool poll(PacketReceiver& receiver) = 0;

  /// Looks for news of the device and its ports. It costs a system call.
  virtual void watch() {}

  /// Waits until what the NIC has written to the heap has reached its memory.
  virtual void flush_inbound() {}

  /// Whether this NIC is the heap's updater. If so, update() waits for an atomic on this PE's own heap.
  virtual bool is_updater() const { return false; }
  virtual std::uint64_t update(std::uint64_t /*offset*/, WordUpdate /*update*/) { std::abort(); }
};

/// Gives zeroed host memory that a GPU can copy to and from, on a NUMA node if one is named.
using AllocatePinned = std::function<MemoryBlock(std::size_t bytes, std::optional<int> node)>;

/// What a transport needs to know of its PE.
struct TransportParts {
  int me;
  const Settings& settings;
  HeapMemory& heap;
  std::size_t exposed;  ///< As for Transport::expose().
  std::span<std::byte> scratch;
  AllocatePinned allocate;
  std::size_t most_links;  ///< That may be alive at once.
  std::size_t rails;       ///< The PE's, which share one budget of memory.
  bool may_reach_heap;     ///< If not, all that passes through this NIC goes by message.
  bool may_update;
  bool needs_flush = false;
};

}  // namespace railyard
