#include "transport/verbs/queue_sizes.hpp"

#include <algorithm>

#include "transport/link.hpp"

namespace railyard::verbs {

std::optional<QueueSizes> QueueSizes::choose(const Given& given) {
  constexpr std::size_t kLeastDepth = 2 * kSendBuffers;
  constexpr std::size_t kMostDepth = 512;
  constexpr std::size_t kRequestsInAll = std::size_t{1} << 14;  // each costs half a kilobyte of locked memory
  constexpr std::size_t kMostInFlight = std::size_t{1} << 13;
  constexpr std::size_t kReceiveBytesInAll = std::size_t{16} << 20;
  constexpr std::size_t kLeastSharedReceives = 64;
  constexpr std::size_t kSmallestPacket = std::size_t{1} << 10;
  // Packets go even when the links have no room left, and a link that fails gives its buffers to the next.
  constexpr std::size_t kSpareCompletions = 16 * kSendBuffers;

  const std::size_t all_links = given.links * given.rails;
  const std::size_t depth =
      std::min(std::clamp(kRequestsInAll / all_links, kLeastDepth, kMostDepth), given.most_requests);
  const std::size_t most_shared = std::max(kReceiveBytesInAll / kLargestPacket / given.rails, kLeastSharedReceives);
  const std::size_t shared =
      std::min(std::clamp(kOwnReceives * given.links, kLeastSharedReceives, most_shared), given.most_shared_receives);
  const std::size_t own_packet = kReceiveBytesInAll / kOwnReceives / all_links / kSmallestPacket * kSmallestPacket;
  const std::size_t reserved = kSpareCompletions + (shared != 0 ? shared : kOwnReceives * given.links);
  if (depth < kLeastDepth || given.most_completions < reserved + depth) return std::nullopt;
  const std::size_t in_flight = std::min({depth * given.links, kMostInFlight, given.most_completions - reserved});
  return QueueSizes{
      .depth = static_cast<unsigned>(depth),
      // Each request of a queue has room for the inline data, used or not.
      .inline_bytes = all_links <= 256 ? unsigned{Link::kMostInlineBytes} : 32,
      .shared_receives = static_cast<unsigned>(shared),
      .packet_bytes = shared != 0 ? kLargestPacket : std::clamp(own_packet, kSmallestPacket, kLargestPacket),
      .in_flight = static_cast<unsigned>(in_flight),
      .completions = static_cast<unsigned>(in_flight + reserved)};
}

}  // namespace railyard::verbs
