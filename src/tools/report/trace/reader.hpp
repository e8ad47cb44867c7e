#pragma once

#include <cstdint>
#include <functional>
#include <istream>
#include <optional>
#include <string>

namespace railyard::trace {

// docs/debugging.md states these limits.
inline constexpr std::uint64_t kLargestFile = std::uint64_t{8} << 30;
inline constexpr std::uint64_t kMostEvents = 50'000'000;
inline constexpr std::size_t kLongestValue = 64 << 10;
inline constexpr std::size_t kDeepestNesting = 32;

/// The fields of a Trace Event that Railyard writes, with those of its "args". Times are in microseconds.
struct Event {
  std::string phase;
  std::string category;
  std::string name;
  std::string rail;
  std::string team;
  std::string job;
  std::optional<double> time;
  std::optional<double> duration;
  std::optional<std::uint64_t> pe;
  std::optional<std::uint64_t> thread;
  std::optional<std::uint64_t> peer;
  std::optional<std::uint64_t> bytes;
  std::optional<std::uint64_t> offset;
  std::optional<std::uint64_t> events;
  std::optional<std::uint64_t> pes;
};

/// Takes an array of events, or an object with one as "traceEvents", and holds only one event at a time. Events that
/// Railyard did not write are passed over, and their number is returned. An error of its own or of `take` names the
/// file and the line.
std::uint64_t read_events(std::istream& json, const std::string& file, const std::function<void(const Event&)>& take);

}  // namespace railyard::trace
