#include "transport/verbs/path.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "transport/link.hpp"

namespace railyard::verbs {
namespace {

constexpr std::uint16_t kFullMember = 0x8000;
constexpr std::uint32_t kPorts = 1U << 14;

int partition_of(std::uint16_t pkey) { return pkey & ~kFullMember; }

}  // namespace

ibv_ah_attr path_between(const QueuePairAddress& own, const QueuePairAddress& peer, Source source,
                         const Settings& settings) {
  if (own.is_ethernet != peer.is_ethernet) fail(ErrorKind::system, "one port is InfiniBand and the other Ethernet");
  ibv_ah_attr path{.sl = static_cast<std::uint8_t>(settings.service_level),
                   .port_num = static_cast<std::uint8_t>(source.port)};
  if (!own.is_ethernet) {
    if (own.lid == 0 || peer.lid == 0) fail(ErrorKind::system, "a port has no LID; start a subnet manager");
    if (partition_of(own.pkey) != partition_of(peer.pkey) || ((own.pkey | peer.pkey) & kFullMember) == 0) {
      fail(ErrorKind::system,
           "the P_Keys {:#06x} and {:#06x} cannot talk; set RAILYARD_PKEY to one that both ports have", own.pkey,
           peer.pkey);
    }
    path.dlid = peer.lid;
  }
  if (own.is_ethernet || own.needs_global_route || peer.needs_global_route ||
      peer.gid.global.subnet_prefix != own.gid.global.subnet_prefix) {
    if (source.gid_index > UINT8_MAX) fail(ErrorKind::system, "verbs can send only from GIDs 0 to {}", UINT8_MAX);
    path.is_global = 1;
    path.grh = {.dgid = peer.gid,
                .flow_label = source.flow_label,
                .sgid_index = static_cast<std::uint8_t>(source.gid_index),
                .hop_limit = static_cast<std::uint8_t>(settings.hop_limit),
                .traffic_class = static_cast<std::uint8_t>(settings.traffic_class)};
  }
  return path;
}

std::optional<int> choose_pkey(std::span<const std::uint16_t> table, std::optional<int> wanted) {
  for (const bool needs_full : {true, false}) {
    const auto found = std::ranges::find_if(table, [&](std::uint16_t pkey) {
      const int partition = partition_of(pkey);
      return partition != 0 && wanted.value_or(partition) == partition && (!needs_full || (pkey & kFullMember) != 0);
    });
    if (found != table.end()) return found - table.begin();
  }
  return std::nullopt;
}

std::uint32_t flow_label(int me, int pe, int index) {
  const auto start = static_cast<std::uint32_t>(me) * 7919U + static_cast<std::uint32_t>(pe) * 104729U;
  return 1 + (start % (kPorts - 1) + static_cast<std::uint32_t>(index + 1)) % (kPorts - 1);
}

std::uint32_t following_flow_label(std::uint32_t label, std::size_t step) {
  return 1 + (label + 17 * step) % (kPorts - 1);
}

std::uint8_t ack_timeout_for(std::chrono::duration<double> timeout) {
  constexpr double kUnit = 4.096e-6;
  const double one_try = timeout.count() / kRetriesShare / (kRetries + 1);
  return static_cast<std::uint8_t>(std::clamp(std::round(std::log2(one_try / kUnit)), 12.0, 22.0));
}

std::string to_string(const ibv_gid& gid) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, gid.raw, text.data(), text.size());
}

}  // namespace railyard::verbs
