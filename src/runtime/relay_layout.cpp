#include "runtime/relay_layout.hpp"

#include <set>

#include "base/bytes.hpp"
#include "base/log.hpp"

namespace railyard {

RelayLayout::RelayLayout(Bootstrap& bootstrap, const Placement& placement, std::span<const Route> routes,
                         std::uint64_t first, unsigned most_queues) {
  std::set<int> relays;
  for (const Route& route : routes) {
    const std::optional<Relay> relay = placement.plan.relay(route);
    if (!relay || relay->neighbour != placement.me) continue;
    own_.emplace(route.to, *relay);
    relays.insert(relay->pe);
  }
  const auto all = bootstrap.all_gather(to_bytes(std::vector(relays.begin(), relays.end())));
  std::map<int, std::size_t> taken;
  for (int pe = 0; pe < bootstrap.size(); ++pe) {
    for (const int relay : vector_from_bytes<int>(all[pe])) {
      if (pe == placement.me) buffers_[relay] = first + taken[relay];
      bytes_ = std::max(bytes_, taken[relay] += most_queues * Relays::kBufferBytes);
    }
  }
}

std::vector<std::map<int, RelayRoute>> RelayLayout::agree(Bootstrap& bootstrap, const RouteTable& table,
                                                          std::byte* heap) const {
  std::vector<std::map<int, RelayRoute>> queues(table.queue_count);
  if (bytes_ == 0) return queues;
  const auto heap_of = [&](int pe) {
    return detail::is_mapped(table.entries[pe].offset) ? detail::shifted(heap, table.entries[pe].offset) : nullptr;
  };
  std::vector<std::string> offers(bootstrap.size());
  for (const auto& [pe, relay] : own_) {
    if (heap_of(relay.pe) == nullptr) continue;
    offers[pe] = to_bytes(relay.pe);
    const unsigned queue = table.entries[pe].via.queue;
    queues[queue][pe] = {relay.pe, heap_of(relay.pe), buffers_.at(relay.pe) + queue * Relays::kBufferBytes};
    log(LogLevel::info, fmt::format("large transfers with PE {} pass through PE {}: {}", pe, relay.pe, relay.why));
  }
  const std::vector<std::string> offered = bootstrap.all_to_all(offers);
  for (int pe = 0; pe < bootstrap.size(); ++pe) {
    if (offered[pe].empty()) continue;
    const int relay = from_bytes<int>(offered[pe]);
    queues[table.entries[pe].via.queue][pe] = {relay, heap_of(relay)};
  }
  return queues;
}

}  // namespace railyard
