#pragma once

#include <map>
#include <set>
#include <vector>

#include "tools/report/trace/reader.hpp"

namespace railyard::trace {

inline constexpr std::size_t kMostNames = 100'000;
inline constexpr std::size_t kMostRows = 4'000'000;

/// Who talks to whom, and who waits for whom.
struct Summary {
  struct Way {
    int from;
    int to;
    std::string_view rail;

    auto operator<=>(const Way&) const = default;
  };

  struct Traffic {
    std::uint64_t puts = 0;
    std::uint64_t gets = 0;
    std::uint64_t atomics = 0;
    double bytes = 0;
    std::uint64_t failovers = 0;
  };

  static constexpr int kUnknown = -1;
  static constexpr int kNeverEnded = -2;

  struct Waiter {
    int pe;
    int awaited;  ///< A PE, or one of the two above.
    std::string_view call;

    auto operator<=>(const Waiter&) const = default;
  };

  /// In microseconds, summed over threads.
  struct Waiting {
    std::uint64_t count = 0;
    double total = 0;
    double longest = 0;
  };

  std::set<std::string, std::less<>> names;  ///< What the views above point to.
  int pe_count = 0;
  std::set<int> recorded_pes;
  std::uint64_t events = 0;
  double last_time = 0;
  std::map<int, std::uint64_t> dropped;
  std::map<Way, Traffic> of_program;
  std::map<Way, Traffic> of_network;
  std::map<Waiter, Waiting> waits;
};

/// Sums up the events of one job, in any order.
class Summarizer {
 public:
  void add(const Event& event);
  Summary finish() &&;

 private:
  struct Write {
    int to;
    double time;
    std::uint64_t offset;
    std::uint64_t bytes;
    int from;

    auto operator<=>(const Write&) const = default;
  };

  struct Span {
    int pe;
    std::uint64_t thread;
    double start;
    std::optional<double> end;
    const std::string* call;  ///< Null for an "E" event.
    const std::string* team;  ///< Null unless it is a collective.
    std::uint64_t offset;
    std::uint64_t bytes;  ///< 0 if it waits for no word.
  };

  const std::string& name(const std::string& text);
  void add_file(const Event& header);
  void add_traffic(const Event& event, int pe, double time);
  void pair_begins_with_ends();
  void blame_last_writers();
  void blame_last_arrivals();
  void charge(const Span& span, int awaited, double until);

  Summary summary_;
  std::string job_;
  std::set<std::uint64_t> file_makers_;
  std::vector<Write> writes_;
  std::vector<Span> spans_;
};

}  // namespace railyard::trace
