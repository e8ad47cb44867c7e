#pragma once

#include <cstdint>

// sink_nic.cpp takes the place of libibverbs: its one device finishes every request at once and moves no data.
namespace railyard::bench {

inline constexpr const char* kSinkName = "sink";

struct SinkCounts {
  std::uint64_t doorbells = 0;
  std::uint64_t work_requests = 0;
  std::uint64_t bytes = 0;
};

/// Only the thread that posts may be running.
extern SinkCounts sink_counts;

}  // namespace railyard::bench
