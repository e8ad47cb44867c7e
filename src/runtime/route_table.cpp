#include "runtime/route_table.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "plan/job.hpp"
#include "plan/routes/protocol_choice.hpp"

namespace railyard {
namespace {

enum class Reach : std::uint8_t { network, stores, stores_and_atomics };

std::optional<Route> network_route_if_any(const Placement& placement, int pe) {
  try {
    return placement.plan.network_route(placement.me, pe);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Where a heap cannot be mapped but the network reaches it, adds the cause to `failures`.
std::optional<MemoryBlock> try_to_map(const Placement& placement, int pe, const HeapMemory& heap,
                                      const std::string& handle, std::vector<std::string>& failures) {
  try {
    return heap.map_peer(handle);
  } catch (const Error& error) {
    const std::string cause = fmt::format("the heap of PE {} cannot be mapped: {}", pe, error.what());
    if (!network_route_if_any(placement, pe))
      fail(error.kind(), "{}; or allow a network in RAILYARD_TRANSPORTS", cause);
    failures.push_back(cause);
    return std::nullopt;
  }
}

/// In one line: in a rack, one cause may hit dozens of peers.
void warn_of_unmapped(const std::vector<std::string>& failures) {
  if (failures.empty()) return;
  log(LogLevel::warning,
      fmt::format("taking the network, since {}{}", failures.front(),
                  failures.size() > 1 ? fmt::format(" (nor can those of {} more PEs)", failures.size() - 1) : ""));
}

/// The first byte of a heap's handle.
constexpr char kThisMachineOnly = 'm';
constexpr char kWholeLinkDomain = 'd';

/// A heap that cannot be exported is one that no peer can map, which each of them then reports.
std::string handle_for_peers(const HeapMemory& heap, const std::vector<Route>& routes) {
  if (std::ranges::none_of(routes, [](const Route& route) { return route.via == Via::p2p; })) return {};
  try {
    return (heap.spans_machines() ? kWholeLinkDomain : kThisMachineOnly) + heap.export_handle();
  } catch (const Error& error) {
    log(LogLevel::warning, fmt::format("peers will take the network to this PE, since {}", error.what()));
    return {};
  }
}

constexpr int kNoIsland = -1;

/// Collective. Of the PEs that have no island yet, those with the same key form one if they all map each other.
/// `key_of` gives all PEs the same answers, and none for a PE that is in no group.
template <class KeyOf>
void join_groups(Bootstrap& bootstrap, const std::vector<int>& neighbours, std::vector<int>& islands,
                 const KeyOf& key_of) {
  std::map<decltype(key_of(0)), std::vector<int>> groups;
  for (int pe = 0; pe < bootstrap.size(); ++pe) {
    if (const auto key = key_of(pe); key && islands[pe] == kNoIsland) groups[key].push_back(pe);
  }
  if (groups.empty()) return;
  const auto own = groups.find(key_of(bootstrap.rank()));
  const auto maps_all =
      bootstrap.all_gather(to_bytes(own != groups.end() && std::ranges::includes(neighbours, own->second)));
  for (const auto& [key, pes] : groups) {
    if (pes.size() < 2 || !std::ranges::all_of(pes, [&](int pe) { return from_bytes<bool>(maps_all[pe]); })) continue;
    for (const int pe : pes) islands[pe] = pes.front();
  }
}

/// `neighbours` are those that this PE maps and is mapped by, in order. They form an island if all of them have the
/// same ones. If not, as when a GPU outside a link domain maps one inside over PCIe, each domain is tried, then each
/// machine.
std::vector<int> find_islands(Bootstrap& bootstrap, const Job& job, const std::vector<int>& neighbours) {
  const auto digests = bootstrap.all_gather(to_bytes(std::hash<std::string>()(to_bytes(neighbours))));
  const bool is_island =
      std::ranges::all_of(neighbours, [&](int pe) { return digests[pe] == digests[bootstrap.rank()]; });
  std::vector<int> islands;
  for (const std::string& first : bootstrap.all_gather(to_bytes(is_island ? neighbours.front() : kNoIsland))) {
    islands.push_back(from_bytes<int>(first));
  }
  join_groups(bootstrap, neighbours, islands, [&](int number) -> std::optional<std::string_view> {
    const JobPe& pe = job.pe(number);
    if (!pe.gpu) return std::nullopt;
    const Gpu& gpu = pe.host->machine.gpus[*pe.gpu];
    if (gpu.link_domain.empty() || !has_switch_link(gpu)) return std::nullopt;
    return gpu.link_domain;
  });
  join_groups(bootstrap, neighbours, islands, [&](int pe) { return std::optional(job.pe(pe).place.machine); });
  for (int pe = 0; pe < bootstrap.size(); ++pe) {
    if (islands[pe] == kNoIsland) islands[pe] = pe;
  }
  return islands;
}

std::uint8_t backend_for(bool is_direct) { return is_direct ? RAILYARD_BACKEND_DIRECT : RAILYARD_BACKEND_PROXY; }

/// Round-robin. Mapped peers, which get only atomics, are counted apart, so that any rank placement spreads the rest.
void assign_queues(RouteTable& table) {
  unsigned mapped = 0;
  unsigned unmapped = 0;
  for (const auto& [pe, route] : table.network_routes) {
    detail::RouteEntry& entry = table.entries[pe];
    entry.via.queue = (detail::is_mapped(entry.offset) ? mapped : unmapped)++ % table.queue_count;
  }
}

}  // namespace

RouteTable make_route_table(Bootstrap& bootstrap, const Placement& placement, const std::vector<Route>& routes,
                            const HeapMemory& heap, unsigned most_queues) {
  const int me = placement.me;
  const int count = placement.pe_count();
  const auto handles = bootstrap.all_gather(handle_for_peers(heap, routes));

  RouteTable table{.entries = std::vector(count, detail::RouteEntry{detail::kUnmapped})};
  std::vector<std::string> outbound(count, to_bytes(Reach::network));
  table.entries[me].offset = 0;
  outbound[me] = to_bytes(Reach::stores_and_atomics);
  std::vector<std::string> failures;
  for (int pe = 0; pe < count; ++pe) {
    if (routes[pe].via != Via::p2p || handles[pe].empty()) continue;
    // Its owner has already said why not.
    if (placement.places[pe].machine != placement.places[me].machine && handles[pe][0] != kWholeLinkDomain) continue;
    std::optional<MemoryBlock> mapping = try_to_map(placement, pe, heap, handles[pe].substr(1), failures);
    if (!mapping) continue;
    table.entries[pe].offset = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(mapping->data()) -
                                                         reinterpret_cast<std::uintptr_t>(heap.bytes().data()));
    table.mappings.push_back(std::move(*mapping));
    outbound[pe] = to_bytes(placement.plan.has_p2p_atomics(me, pe) ? Reach::stores_and_atomics : Reach::stores);
  }
  warn_of_unmapped(failures);

  const auto inbound = bootstrap.all_to_all(outbound);
  const auto is_full = [](const std::string& reach) { return from_bytes<Reach>(reach) == Reach::stores_and_atomics; };
  const Updater updater = choose_updater({.all_pes_map_it = std::ranges::all_of(inbound, is_full)});
  const auto direct = bootstrap.all_gather(to_bytes(updater == Updater::processors));
  std::vector<int> neighbours;
  for (int pe = 0; pe < count; ++pe) {
    const bool is_mutual =
        from_bytes<Reach>(outbound[pe]) != Reach::network && from_bytes<Reach>(inbound[pe]) != Reach::network;
    if (is_mutual) neighbours.push_back(pe);
    const bool is_direct = from_bytes<bool>(direct[pe]);
    table.entries[pe].via = {.data = backend_for(detail::is_mapped(table.entries[pe].offset)),
                             .atomics = backend_for(is_direct)};
    if (!is_direct) table.queue_count = std::clamp<unsigned>(count - 1, 1, most_queues);
    if (pe == me || (is_direct && from_bytes<bool>(direct[me]))) continue;
    if (routes[pe].via != Via::p2p) {
      table.network_routes.emplace(pe, routes[pe]);
    } else if (!is_mutual) {
      table.network_routes.emplace(pe, placement.plan.network_route(me, pe));
    } else if (const auto route = network_route_if_any(placement, pe)) {
      table.network_routes.emplace(pe, *route);
    }
  }
  for (int pe = 0; pe < count; ++pe) {
    const Route& route = detail::is_mapped(table.entries[pe].offset) ? routes[pe] : table.network_routes.at(pe);
    if (pe != me) log(LogLevel::info, fmt::format("to PE {} by {}: {}", pe, to_string(route.via), route.why));
  }
  assign_queues(table);
  table.islands = find_islands(bootstrap, placement.plan.job(), neighbours);
  return table;
}

}  // namespace railyard
