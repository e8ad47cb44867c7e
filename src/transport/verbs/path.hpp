#pragma once

// What two ends of a queue pair agree on. Pure functions, so that InfiniBand's rules can be tested without it.

#include <infiniband/verbs.h>

#include <span>

#include "base/settings.hpp"

namespace railyard::verbs {

/// What the other end needs to connect to a queue pair.
struct QueuePairAddress {
  ibv_gid gid;
  std::uint32_t number;
  std::uint32_t first_sequence;
  ibv_mtu mtu;
  std::uint16_t lid;
  std::uint16_t pkey;
  std::uint8_t reads_served;
  bool is_ethernet;
  bool needs_global_route;
};

struct Source {
  int port;
  int gid_index;
  std::uint32_t flow_label = 0;
};

/// Throws where the two cannot talk.
ibv_ah_attr path_between(const QueuePairAddress& own, const QueuePairAddress& peer, Source source,
                         const Settings& settings);

/// The row of a port's table, whose keys are in host order: the one that is `wanted`, else the first of which the port
/// is a full member, else the first that is valid.
std::optional<int> choose_pkey(std::span<const std::uint16_t> table, std::optional<int> wanted);

/// The queue pairs of one pair of PEs get labels that differ in the bits from which RoCE makes the UDP source port.
std::uint32_t flow_label(int me, int pe, int index);

/// For more queue pairs between the same ports: a label that none of the first 16 has, nor another `step`.
std::uint32_t following_flow_label(std::uint32_t label, std::size_t step);

/// Seven tries; Soft-RoCE takes 7 retries to mean that there is no end.
inline constexpr std::uint8_t kRetries = 6;

/// A try lasts 4.096 us times 2 to this power. All tries take about a sixteenth of the job's timeout, which leaves
/// time for NICs that wait four times as long as they are told, and for a failover.
std::uint8_t ack_timeout_for(std::chrono::duration<double> timeout);

std::string to_string(const ibv_gid& gid);

}  // namespace railyard::verbs
