#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace railyard {

/// What the threads of this process record under RAILYARD_TRACE. It keeps the first events, and counts the others.
class Timeline {
 public:
  enum class Kind : std::uint8_t {
    transfer,
    wait,
    collective,  ///< `pe` is the team's first member, and `offset` comes from team_code().
    team,        ///< Likewise: a team has taken a slot.
    network,     ///< A NIC or a socket has been given a transfer, or a piece of one.
    failover,
  };

  struct What {
    Kind kind;
    const char* name;  ///< This and `rail` must live as long as the timeline.
    int pe = -1;
    std::uint64_t bytes = 0;
    std::uint64_t offset = 0;  ///< In the heap.
    const char* rail = nullptr;
  };

  struct Event {
    What what;
    std::uint32_t thread;
    std::uint64_t start;  ///< Stored last. These two are 0 until then, and are read with atomic loads.
    std::uint64_t end;
  };

  /// Null unless the job is traced.
  static inline Timeline* active = nullptr;

  explicit Timeline(std::size_t capacity);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

  /// In nanoseconds.
  static std::uint64_t now();

  static constexpr std::uint64_t team_code(unsigned slot, int size, int stride) {
    return slot | static_cast<std::uint64_t>(size) << 8 | std::uint64_t{static_cast<std::uint32_t>(stride)} << 32;
  }

  /// Null if the event is dropped.
  Event* begin(const What& what);
  static void end(Event* event);

  /// For an event that takes no time.
  void mark(const What& what) { begin(what); }

  /// A copy of the text that lives as long as the timeline.
  const char* intern(const std::string& text);

  /// A copy of an event, whose `start` is 0 if there is none yet.
  Event at(std::size_t index) const;
  std::uint64_t dropped() const { return dropped_; }
  std::vector<std::string> thread_names();

 private:
  /// Kept for failovers and teams, which are rare and explain the rest.
  static constexpr std::size_t kReserve = 1024;

  std::uint32_t thread_number();

  std::size_t capacity_;
  std::unique_ptr<Event[], void (*)(void*)> events_;
  std::uint64_t created_ = now();
  std::atomic<std::size_t> claimed_ = 0;
  std::atomic<std::uint64_t> dropped_ = 0;
  std::mutex mutex_;
  std::set<std::string> texts_;
  std::vector<std::string> thread_names_;
};

/// Records its own lifetime, if the job is traced.
class TracedSpan {
 public:
  TracedSpan(Timeline::Kind kind, const char* name, int pe, std::uint64_t bytes, std::uint64_t offset) {
    if (Timeline::active != nullptr) [[unlikely]]
      begin({kind, name, pe, bytes, offset});
  }
  TracedSpan() = default;
  TracedSpan(const TracedSpan&) = delete;
  TracedSpan& operator=(const TracedSpan&) = delete;
  ~TracedSpan() {
    if (event_ != nullptr) [[unlikely]]
      Timeline::end(event_);
  }

  /// For an event that takes work to describe. The job must be traced.
  void begin(const Timeline::What& what) { event_ = Timeline::active->begin(what); }

 private:
  Timeline::Event* event_ = nullptr;
};

/// As a TracedSpan around `call`, for the shortest paths: it costs one test.
template <class Call>
decltype(auto) traced(Timeline::Kind kind, const char* name, int pe, std::uint64_t bytes, std::uint64_t offset,
                      Call call) {
  if (Timeline::active == nullptr) [[likely]]
    return call();
  const TracedSpan span(kind, name, pe, bytes, offset);
  return call();
}

}  // namespace railyard
