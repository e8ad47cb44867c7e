#pragma once

#include <atomic>
#include <mutex>

#include "transport/proxy/ring_reader.hpp"

namespace railyard {

/// One of a PE's independent paths into the network: a ring for kernels, bounce slots, completion queues and
/// connections, all under one lock. Any queue can reach any peer; the route table says which one does.
class Queue {
 public:
  /// Takes the first path over the device, how much of the heap is exposed, and the queue's scratch memory.
  using OpenTransport = std::function<std::unique_ptr<Transport>(const CandidatePath&, std::size_t exposed,
                                                                 std::span<std::byte> scratch)>;

  struct Parts {
    int me;
    int pe_count;
    const Settings& settings;
    HeapMemory& heap;
    HeapAtomics& atomics;
    std::size_t exposed;  ///< As for Transport::expose().
    std::function<MemoryBlock(std::size_t bytes)> allocate_pinned;
    OpenTransport open_transport;
    std::function<RemotePe(int pe)> describe_pe;
    std::vector<int> mapped_pes;  ///< Their heaps are mapped, so only their atomics take the queue.
    Relays::Parts relays{};
    unsigned index = 0;  ///< Among the queues of this PE.
  };

  Queue(const Parts& parts, std::unique_ptr<OutOfBand> out_of_band);

  /// The first value of the queue's state in GPU memory.
  detail::QueueState state_for_kernels() const;

  /// For a host thread. It gets the lock ahead of the proxy's thread.
  std::unique_lock<std::mutex> lock() {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) [[unlikely]]
      lock = wait_for_lock();
    host_turns_.store(host_turns() + 1, std::memory_order_relaxed);
    return lock;
  }

  /// For the proxy's thread. It fails while a host thread has the lock or waits for it.
  std::unique_lock<std::mutex> try_lock();

  /// How often host threads have taken the lock.
  std::uint64_t host_turns() const { return host_turns_.load(std::memory_order_relaxed); }

  // All that follows needs the lock.

  Dispatcher& dispatcher() { return dispatcher_; }
  RingReader& reader() { return reader_; }
  TransportSet& transports() { return transports_; }

  /// Reads the ring and polls the network. True if anything happened.
  bool progress() {
    if (burst_ != 0) end_burst();
    const bool happened = reader_.progress();
    return dispatcher_.progress() || happened;
  }

  /// Call after a host thread has given the dispatcher a small operation. The first of a burst leave at once, for
  /// latency; the rest share doorbells, for rate.
  void extend_burst() {
    constexpr unsigned kUnbatched = 4;
    constexpr unsigned kBatch = 512;
    ++burst_;
    if (burst_ <= kUnbatched || burst_ % kBatch == 0) dispatcher_.submit();
    if (burst_ % kBatch != 0) return;
    reader_.progress();
    dispatcher_.progress();
  }

  void end_burst() {
    burst_ = 0;
    dispatcher_.submit();
  }

  /// Starts a quiet for a host thread. The flag may be read without the lock.
  CompletionFlag start_quiet();

 private:
  std::unique_lock<std::mutex> wait_for_lock();

  MemoryBlock shared_;   ///< The ring, its progress, and a count of completed requests for each PE.
  MemoryBlock scratch_;  ///< The dispatcher's part, then the bounce slots.
  RingReader::Memory memory_;
  std::unique_ptr<OutOfBand> out_of_band_;
  TransportSet transports_;
  Dispatcher dispatcher_;
  RingReader reader_;
  std::uint64_t burst_ = 0;
  std::uint64_t host_quiets_started_ = 0;
  std::uint64_t host_quiets_done_ = 0;
  std::mutex mutex_;
  std::atomic<unsigned> waiting_hosts_ = 0;
  std::atomic<std::uint64_t> host_turns_ = 0;
};

}  // namespace railyard
