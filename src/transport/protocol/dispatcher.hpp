#pragma once

#include <vector>

#include "base/backoff.hpp"
#include "base/job_status.hpp"
#include "transport/connection/connection_manager.hpp"
#include "transport/protocol/completions.hpp"

namespace railyard {

/// Chooses each operation's way of delivery, and keeps the order that fence, quiet and signals promise across ways and
/// rails. An operation that cannot start yet waits, serving the peers meanwhile. One thread calls at a time.
class Dispatcher {
 public:
  /// The part of the scratch memory that is the dispatcher's own, at its start.
  static constexpr std::size_t kScratchBytes = std::size_t{2} << 20;

  /// A target may watch a put of up to this size arrive, so it is never repeated blindly.
  static constexpr std::size_t kWatchedBytes = kWordwiseBytes;

  struct Wiring {
    Switchboard::Parts network;
    HeapMemory& heap;
    const JobStatus& status;
    std::vector<int> mapped;  ///< The PEs to which only atomics go this way.
  };

  struct Counts {
    std::uint64_t puts = 0;
    std::uint64_t bytes_put = 0;
    std::uint64_t gets = 0;
    std::uint64_t bytes_got = 0;
    std::uint64_t atomics = 0;
  };

  explicit Dispatcher(const Wiring& wiring);

  Switchboard& switchboard() { return switchboard_; }
  const Counts& counts(int pe) const { return peers_[pe].counts; }

  /// Operations on the heap beyond its first `bytes` are refused.
  void set_extent(std::size_t bytes) { extent_ = bytes; }

  /// True if the source is free already; else it is once the next ticket is done.
  bool put(int pe, std::uint64_t remote, Local from, std::size_t bytes);

  /// As put(), from host memory that is free on return. Takes at most detail::kRequestValueBytes.
  void put_value(int pe, std::uint64_t remote, const void* from, std::size_t bytes) {
    Peer& peer = peers_[pe];
    if (peer.express_until != express_count_ || remote > extent_ - bytes || !peer.express->link.has_room())
        [[unlikely]] {
      put(pe, remote, Local::at(from), bytes);
      return;
    }
    Lane& lane = *peer.express;
    ++peer.counts.puts;
    peer.counts.bytes_put += bytes;
    lane.link.write_inline(remote, from, bytes);
    lane.unrepeatable = lane.link.issued;
  }

  /// Takes some of a run of the kernels' put_value requests, and says how many.
  std::size_t put_values(int pe, std::span<const detail::Request> run, std::size_t bytes);

  /// Sets or adds to a word after all earlier updates of that PE.
  void signal(int pe, std::uint64_t remote, WordOp op, std::uint64_t value);

  /// A put of one word that no ticket and no quiet waits for.
  void notify(int pe, std::uint64_t remote, std::uint64_t word);

  void get(int pe, std::uint64_t remote, Local to, std::size_t bytes);

  /// `old_word` takes 8 bytes, and may be null.
  void atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word);

  void fence() {
    ++epoch_;
    ++express_count_;
  }

  /// Once the next ticket is done, all earlier updates are in their targets' memory.
  void quiet();

  /// Starts all operations so far, and returns the ticket that stands for them.
  std::uint64_t submit();
  bool is_done(std::uint64_t ticket) const { return completions_.is_done(ticket); }

  /// True if something happened. Throws if a peer can no longer be reached, or has been silent for too long.
  bool poll();

 private:
  enum class Path : std::uint8_t {
    message,
    main,    ///< One-sided, on an ordered link that also carries the packets.
    stripes  ///< One-sided, in no order.
  };

  struct Peer {
    /// Until the dispatcher's count moves on, a small put needs nothing but room on this lane.
    std::uint64_t express_until = 0;
    Lane* express = nullptr;
    Counts counts;

    Channel* channel = nullptr;
    std::uint64_t epoch = 0;

    // What came before the last fence:
    std::uint64_t after_ticket = 0;  ///< Stripes and flushes, for which every update waits.
    std::uint64_t after_packet = 0;  ///< Messages, for which one-sided updates wait.
    bool main_before_message = false;
    bool main_before_stripes = false;

    unsigned held = 0;
    bool holds_data = false;  ///< An update that the next signal must follow may be among those.
    bool is_mapped = false;
    bool touched = false;
    bool unflushed = false;
  };

  /// An update of one word that waits for stripes or for a flush, while the operations behind it go on.
  struct Held {
    enum class Kind : std::uint8_t { put, atomic, notify };

    std::uint64_t ticket;
    int pe;
    std::uint64_t remote;
    WordUpdate update;
    Kind kind;
    bool follows_held_data = false;  ///< That had not left when the ticket was drawn, so it needs another.
    bool is_fenced = false;
  };

  // dispatcher.cpp: each of these does nothing, and returns 0 or false, where it would have to wait.
  std::size_t try_put(int pe, std::uint64_t remote, Local from, std::size_t left, std::size_t whole, bool& copied);
  std::size_t try_get(int pe, std::uint64_t remote, Local to, std::size_t left, std::size_t whole);
  bool try_atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word);
  bool try_notify(int pe, std::uint64_t remote, std::uint64_t word);
  std::size_t try_write(Lane& lane, std::uint64_t remote, Local from, std::size_t bytes, bool& copied, bool repeatable);

  Peer& reach(int pe, std::uint64_t remote, std::size_t bytes);
  void check_range(std::uint64_t offset, std::size_t bytes, int pe) const;
  Path path_for(const Channel& channel, std::size_t bytes, bool updates) const;
  bool reaches(const Link& link, Local local) const;
  Local discard() const { return Local::at(scratch_.data()); }

  // dispatcher_order.cpp
  bool is_in_order(int pe, Path path);
  bool is_after_main(int pe, Path path);
  bool pass_fence(int pe);
  void fence_main(int pe);
  bool ticket_for_lanes(int pe, bool with_main, std::uint64_t& ticket);
  bool flush(Lane& lane);
  bool hold_behind_fence(Held held);
  bool hold_behind_updates(Held held);
  void hold(const Held& held);
  bool release_held();
  bool try_release(Held& held);
  void note_update(int pe, Lane& lane);
  void touch(int pe);

  template <class Attempt>
  auto insist(Attempt attempt) {
    auto result = attempt();
    if (!result) [[unlikely]] {
      for (Backoff backoff; !(result = attempt());) wait_for_room(backoff);
    }
    return result;
  }

  void wait_for_room(Backoff& backoff);
  void send_and_ring();

  int me_;
  bool failover_;
  std::span<std::byte> scratch_;
  const JobStatus& status_;
  OwnHeap heap_;
  Messenger messenger_;
  Switchboard switchboard_;
  Completions completions_;
  std::vector<Peer> peers_;
  std::vector<int> touched_;
  std::vector<int> unflushed_;
  Fifo<Held> held_;
  std::size_t extent_ = 0;
  std::uint64_t epoch_ = 1;
  std::uint64_t express_count_ = 1;
  bool owes_inbound_flush_ = false;
  bool is_releasing_ = false;  ///< A held update has waited for its own fence, and no later one concerns it.
};

}  // namespace railyard
