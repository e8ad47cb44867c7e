#pragma once

// What this PE has sent over the network since init(). Direct loads and stores are not counted: that would slow them.

#include <cstdint>
#include <railyard/error.hpp>
#include <string>
#include <vector>

namespace railyard {

/// The operations of kernels and host threads on one PE, those of collectives included.
struct RouteCounters {
  std::uint64_t puts = 0;
  std::uint64_t bytes_put = 0;
  std::uint64_t gets = 0;
  std::uint64_t bytes_got = 0;
  std::uint64_t atomics = 0;
  std::uint64_t connections = 0;  ///< That are up.
  std::uint64_t failovers = 0;    ///< Connections that have failed in use.

  /// The work requests that kernels have given the NICs themselves, flushes included. The counts above leave them out.
  std::uint64_t kernel_requests = 0;

  std::uint64_t bytes_relayed = 0;  ///< Of those put and got, what has passed through a third PE's heap.
};

/// The traffic of one of this PE's ports, to all peers.
struct RailCounters {
  std::string name;              ///< As in "mlx5_0:1", or "tcp".
  std::uint64_t bytes_sent = 0;  ///< Writes and packets.
  std::uint64_t bytes_read = 0;  ///< One-sided reads.
  std::uint64_t packets = 0;
  std::uint64_t doorbells = 0;
  std::uint64_t connections = 0;
  std::uint64_t failovers = 0;
  std::uint64_t kernel_requests = 0;  ///< As in RouteCounters.
};

struct DoorbellStatus {
  std::string ringer;  ///< "gpu", "cpu" or "proxy", as in RAILYARD_DOORBELL.
  std::string why;
};

/// Any host thread may call. Requests that kernels have queued count once the proxy has read them.
RAILYARD_API RouteCounters route_counters(int pe);

/// Each port that has carried a connection, by name.
RAILYARD_API std::vector<RailCounters> rail_counters();

/// Who rings the NICs for this PE's kernels.
RAILYARD_API DoorbellStatus doorbell_status();

}  // namespace railyard
