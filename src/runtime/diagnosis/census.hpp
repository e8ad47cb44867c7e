#pragma once

#include <functional>
#include <list>
#include <optional>
#include <railyard/detail/protocol.hpp>
#include <railyard/team.hpp>
#include <stop_token>

#include "base/stopwatch.hpp"
#include "memory/heap_memory.hpp"
#include "runtime/diagnosis/allocation_names.hpp"

namespace railyard {

/// What a host thread says that it waits for.
struct HostAwaited {
  Waiters::Kind kind;
  const char* call;
  std::optional<std::uint64_t> offset{};
  std::string state{};
  const detail::TeamData* team = nullptr;
};

/// Finds this PE's long waits. It counts ticks, and a thread of the host or of a kernel whose wait outlasts one says
/// what it waits for. So a short wait costs nothing, and no GPU is asked for anything. Any thread may call it.
class Census {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using TeamInSlot = std::function<Team(unsigned slot)>;

  Census(detail::KernelStatus& status, const HeapMemory& heap, TeamInSlot team_in_slot);

  AllocationNames& allocations() { return allocations_; }

  /// Starts the next tick.
  void tick();

  /// When the youngest wait began that has lasted `timeout`. Waits of the host for its own kernels do not count.
  std::optional<Time> overdue(Seconds timeout);

  /// Asks the waits to speak, which takes a moment.
  PeWaits take(const std::stop_token& stop);

 private:
  friend class HostWait;

  struct HostEntry {
    Waiters waiters;
    Time since;
    std::optional<std::uint64_t> offset;
    CallSite site;
  };

  struct KernelEntry {
    railyard_wait_note note;
    Time since;
    Time noted;
  };

  std::uint32_t current_tick() const { return __atomic_load_n(&status_.census, __ATOMIC_RELAXED); }
  void read_notes();
  void start_tick();
  Waiters waiters_in(const railyard_wait_note& note) const;
  std::vector<PeWaits::HeldLock> held_locks() const;

  detail::KernelStatus& status_;
  std::span<std::byte> heap_;
  bool heap_is_on_gpu_;
  TeamInSlot team_in_slot_;
  AllocationNames allocations_;
  std::mutex taking_;  ///< Holds the ticks back.
  std::mutex mutex_;
  std::vector<Time> tick_ends_;  ///< By tick.
  std::uint64_t next_note_ = 0;
  std::uint64_t first_note_of_tick_ = 0;
  std::map<std::tuple<std::uint32_t, std::uint16_t, std::uint64_t>, KernelEntry> kernel_waits_;
  std::list<HostEntry> host_waits_;
};

/// One wait of a host thread.
class HostWait {
 public:
  /// For a loop that polls.
  explicit HostWait(Census& census) : census_(census), tick_(census.current_tick()) {}

  /// For a call that blocks until the PE's kernels have ended.
  HostWait(Census& census, const char* call) : HostWait(census) { note({Waiters::Kind::kernels, call}); }

  HostWait(const HostWait&) = delete;
  HostWait& operator=(const HostWait&) = delete;
  ~HostWait() {
    if (entry_) [[unlikely]]
      end();
  }

  bool owes_note() const { return census_.current_tick() != tick_; }
  void note(HostAwaited awaited);

 private:
  void end();

  Census& census_;
  std::uint32_t tick_;
  std::optional<std::list<Census::HostEntry>::iterator> entry_;
};

}  // namespace railyard
