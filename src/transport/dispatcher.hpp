#pragma once

#include <vector>

#include "base/backoff.hpp"
#include "base/job_status.hpp"
#include "base/stopwatch.hpp"
#include "transport/completions.hpp"
#include "transport/messenger.hpp"

namespace railyard {

/// Chooses each operation's way of delivery, and keeps the order that fence, quiet and signals promise across the
/// two. An operation that finds a queue full waits, serving the peers meanwhile. One thread calls at a time.
class Dispatcher {
 public:
  /// The part of the scratch memory that is the dispatcher's own, at its start.
  static constexpr std::size_t kScratchBytes = std::size_t{2} << 20;

  struct Wiring {
    int me;
    HeapMemory& heap;
    std::span<std::byte> scratch;  ///< Registered with every NIC.
    std::vector<Transport*> transports;
    std::vector<Connection*> connections;  ///< One for each PE, null where there is none.
    Seconds timeout;
    const JobStatus& status;
    std::vector<int> mapped;  ///< The PEs to which only atomics go this way.
  };

  explicit Dispatcher(const Wiring& wiring);

  /// Operations on the heap beyond its first `bytes` are refused.
  void set_extent(std::size_t bytes) { extent_ = bytes; }

  bool kernels_need_flush() const { return heap_.kernels_need_flush(); }

  /// True if the source is free already; else it is once the next ticket is done.
  bool put(int pe, std::uint64_t remote, Local from, std::size_t bytes);

  /// A put of one word that no ticket and no quiet waits for.
  void notify(int pe, std::uint64_t remote, std::uint64_t word);

  void get(int pe, std::uint64_t remote, Local to, std::size_t bytes);

  /// `old_word` takes 8 bytes, and may be null.
  void atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word);

  void fence() { ++epoch_; }
  void fence(int pe) { peers_[pe].epoch = 0; }

  /// Once the next ticket is done, all earlier updates are in their targets' memory.
  void quiet();

  /// Makes the next ticket wait for an answer over each connection.
  void probe_all();

  void flush_inbound() { heap_.flush_inbound(); }

  /// Starts all operations so far, and returns the ticket that stands for them.
  std::uint64_t submit();
  bool is_done(std::uint64_t ticket) const { return completions_.is_done(ticket); }

  /// True if something happened. Throws if a connection has failed, or has been silent for too long.
  bool poll();

 private:
  struct Peer {
    Connection* connection = nullptr;
    OneSided* nic = nullptr;
    std::uint64_t epoch = 0;
    std::uint64_t follows_packet = 0;  ///< One-sided updates wait for its ack.
    bool is_mapped = false;
    bool touched = false;
    bool unflushed = false;  ///< Its NIC may have acknowledged updates that have not reached memory.
    bool flush_before_message = false;
  };

  Peer& reach(int pe, std::uint64_t remote, std::size_t bytes);
  void check_range(std::uint64_t offset, std::size_t bytes, int pe) const;
  void keep_order(int pe, Peer& peer, bool one_sided);
  void leave_unflushed(int pe);
  void flush(int pe);
  void touch(int pe);
  std::optional<Buffer> registered(Local local) const;
  Buffer in_scratch(const std::byte* pointer) const;

  OneSided& nic_with_room(int pe);
  bool write(int pe, std::uint64_t remote, Local from, std::size_t bytes);
  void read(int pe, std::uint64_t remote, Local to, std::size_t bytes);

  template <class Attempt>
  auto insist(int pe, Attempt attempt);
  void wait_for_room(int pe, Stopwatch& waited, Backoff& backoff);
  void send_and_ring();
  void watch_for_silence();
  [[noreturn]] void fail_on_silence(int pe) const;

  int me_;
  std::span<std::byte> scratch_;
  std::vector<Transport*> transports_;
  Seconds timeout_;
  const JobStatus& status_;
  OwnHeap heap_;
  Messenger messenger_;
  Completions completions_;
  std::vector<Peer> peers_;
  std::vector<int> touched_;
  std::vector<int> unflushed_;
  std::size_t extent_ = 0;
  std::uint64_t epoch_ = 1;
  bool read_into_heap_ = false;

  std::uint64_t idle_polls_ = 0;
  std::pair<const void*, std::uint64_t> last_progress_;
  Stopwatch silence_;
};

}  // namespace railyard
