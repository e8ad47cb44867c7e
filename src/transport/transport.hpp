#pragma once

#include <functional>
#include <memory>

#include "base/settings.hpp"
#include "memory/heap_memory.hpp"
#include "plan/routes/candidate_path.hpp"
#include "transport/heap_atomics.hpp"
#include "transport/link.hpp"

namespace railyard {

class PacketReceiver {
 public:
  virtual void receive(int sender, std::span<const std::byte> packet) = 0;

 protected:
  ~PacketReceiver() = default;
};

/// One queue's use of one NIC, or of libfabric's TCP: a completion queue, packet buffers and links. One thread calls at
/// a time, and nothing blocks unless it says so.
class Transport {
 public:
  virtual ~Transport() = default;

  /// The link lives as long as the transport does.
  virtual Link& open(int pe, const CandidatePath& path) = 0;

  /// Registers the heap's first `bytes` for peers, who must then be given new keys. No other queue runs meanwhile.
  virtual void expose(std::size_t /*bytes*/) {}

  /// Registers a buffer with the NIC, if this transport does that. Throws a system error if the NIC refuses.
  virtual void add_buffer(const LocalBuffer& /*buffer*/) {}
  virtual void release_buffer(const LocalBuffer& /*buffer*/) {}

  /// Starts all that the links hold, with one doorbell for each.
  virtual void ring_doorbell() = 0;

  /// True if something completed or arrived. A link that has failed says so in its health.
  virtual bool poll(PacketReceiver& receiver) = 0;

  /// Handles asynchronous events of the device and its ports. It costs a system call.
  virtual void poll_events() {}

  /// Waits until what the NIC has written to the heap has reached its memory.
  virtual void flush_inbound() {}
};

/// Gives zeroed host memory that a GPU can copy to and from, on a NUMA node if one is named.
using AllocatePinned = std::function<MemoryBlock(std::size_t bytes, std::optional<int> node)>;

/// What a transport needs to know of its PE and its queue.
struct TransportParts {
  int me;
  const Settings& settings;
  HeapMemory& heap;
  std::size_t exposed;           ///< As for Transport::expose().
  std::span<std::byte> scratch;  ///< Host memory that one-sided operations may name besides the heap.
  AllocatePinned allocate;
  std::size_t most_links;  ///< That may be alive at once.
  std::size_t rails;       ///< The PE's, which share one budget of memory.
  bool may_reach_heap;     ///< If not, all that passes through this NIC goes as active messages.

  /// Null unless this NIC is to be the heap's updater. If it passes a probe, it then registers itself there.
  HeapAtomics* atomics = nullptr;
  bool needs_flush = false;
};

}  // namespace railyard
