#pragma once

#include <vector>

#include "transport/connection/connection_manager.hpp"
#include "transport/protocol/sender.hpp"

namespace railyard {

/// Where operations enter a queue, from its ring or from a host thread. It checks and counts each and passes it to its
/// peer's Sender. Operations leave at the next submit(), or once they can. Nothing waits for a peer. One thread calls
/// at a time.
class Dispatcher {
 public:
  /// The part of the scratch memory that is the dispatcher's own, at its start.
  static constexpr std::size_t kScratchBytes = std::size_t{2} << 20;

  struct Parts {
    ConnectionManager::Parts connections;
    std::span<std::byte> scratch;  ///< Registered with every NIC.
    HeapMemory& heap;
    HeapAtomics& atomics;
    std::vector<int> mapped_pes;  ///< Their heaps are mapped, so only their atomics take the queue.
    Relays::Parts relays{};
  };

  struct Counts {
    std::uint64_t puts = 0;
    std::uint64_t bytes_put = 0;
    std::uint64_t gets = 0;
    std::uint64_t bytes_got = 0;
    std::uint64_t atomics = 0;
  };

  explicit Dispatcher(const Parts& parts);

  ConnectionManager& connections() { return connections_; }
  const Counts& counts(int pe) const { return peers_[pe].counts; }
  const Relays& relays() const { return relays_; }

  /// Operations on the heap beyond its first `bytes` are refused.
  void set_extent(std::size_t bytes) { extent_ = bytes; }
  std::size_t extent() const { return extent_; }

  /// The local end that a kernel names by its distance from the heap's start. Throws unless that lies in the heap or in
  /// a registered buffer.
  Local locate(std::uint64_t distance, std::size_t bytes) const {
    return distance < heap_.size()
               ? Local::in_heap(distance)
               : find_buffer(detail::shifted(heap_.base(), static_cast<std::int64_t>(distance)), bytes);
  }

  /// The same for a remote end beyond extent(). Throws unless that lies in a symmetric buffer.
  std::uint64_t place_at(std::uint64_t distance, std::size_t bytes, int pe) const;

  /// Here and below `remote` is a place, but for an atomic it must be one in the heap.
  void put(int pe, std::uint64_t remote, Local from, std::size_t bytes, CompletionFlag source_is_free = {});

  /// As put(), from host memory that is free on return. Takes at most detail::kRequestValueBytes.
  void put_value(int pe, std::uint64_t remote, const void* from, std::size_t bytes);

  /// Takes a run of the kernels' put_value requests until the peer is congested, and says how many; at least one.
  /// The caller has checked that all but the first lie within extent().
  std::size_t put_values(int pe, std::span<const detail::Request> run, std::size_t bytes);

  /// Sets or adds to a word after all earlier updates of that PE.
  void signal(int pe, std::uint64_t remote, WordOp op, std::uint64_t value);

  /// A put of one word that no quiet waits for.
  void notify(int pe, std::uint64_t remote, std::uint64_t word);

  void get(int pe, std::uint64_t remote, Local to, std::size_t bytes);

  /// `old_word` takes 8 bytes, and may be null.
  void atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word);

  /// Raises the flag once the earlier operations on that PE no longer need local memory: sources are free and fetched
  /// data has arrived. Atomics on a mapped heap have then landed too.
  void checkpoint(int pe, CompletionFlag flag);

  void fence() { ++fences_; }

  /// Raises the flag once all earlier operations are complete and in their targets' memory.
  void quiet(CompletionFlag flag);

  /// Sends the packets that are being filled, and rings the doorbells.
  void submit();

  /// True if something happened. Throws if a peer can no longer be reached, or has been silent for too long.
  bool progress();

  /// Null until the first operation on that PE.
  Sender* sender(int pe) const { return peers_[pe].sender.get(); }
  bool is_congested(int pe) const { return sender(pe) != nullptr && sender(pe)->is_congested(); }

 private:
  struct Peer {
    std::unique_ptr<Sender> sender;
    Counts counts;
    std::uint64_t quiets_done = 0;
    bool is_mapped = false;
    bool is_listed_busy = false;
    bool is_listed_for_quiet = false;
  };

  Peer& connect(int pe);
  void post(Peer& peer, Operation operation);
  void post_atomic(int pe, Operation atomic);
  void post_leg(int relay, Operation leg);
  void list_for_quiet(Peer& peer);
  void check_range(std::uint64_t offset, std::size_t bytes, int pe) const;
  void check_place(std::uint64_t place, std::size_t bytes, int pe) const {
    if (!is_in_buffer(place) || !heap_.at_place(place, bytes)) check_range(place, bytes, pe);
  }
  Local checked_local(Local local, std::size_t bytes) const;
  Local find_buffer(const void* start, std::size_t bytes) const;

  int me_;
  OwnHeap heap_;
  ActiveMessages messages_;
  ConnectionManager connections_;
  Relays relays_;
  Sender::Context context_;
  std::vector<Peer> peers_;
  std::vector<Peer*> busy_;       ///< Those whose sender is not idle.
  std::vector<Peer*> for_quiet_;  ///< Those with operations since the last quiet.
  Completions quiets_;
  std::uint64_t quiet_count_ = 0;
  std::uint64_t fences_ = 0;
  std::size_t extent_ = 0;
};

}  // namespace railyard
