#pragma once

// How large a queue's rings and buffers on one NIC are. Pure, so that each family's limits can be tested without it.

#include <cstddef>
#include <optional>

namespace railyard::verbs {

inline constexpr unsigned kSendBuffers = 32;
inline constexpr std::size_t kLargestPacket = std::size_t{32} << 10;

/// On a NIC with no shared receive queue, each queue pair has this many buffers.
inline constexpr unsigned kOwnReceives = 2;

struct QueueSizes {
  struct Given {
    std::size_t links;  ///< That may be alive at once.
    std::size_t rails;  ///< The PE's, which share one budget of memory.
    std::size_t most_completions;
    std::size_t most_requests;
    std::size_t most_shared_receives;  ///< 0 if the NIC has no shared receive queue.
  };

  /// Empty if the NIC's limits are too low for that many links.
  static std::optional<QueueSizes> choose(const Given& given);

  unsigned depth;  ///< Of each queue pair.
  unsigned inline_bytes;
  unsigned shared_receives;  ///< At most. They are added as links open.
  std::size_t packet_bytes;  ///< That this end can receive.

  /// A failing queue pair completes each of its requests, so the completion queue must hold all that are in flight.
  /// The links therefore share this many, however many links there are.
  unsigned in_flight;
  unsigned completions;
};

}  // namespace railyard::verbs
