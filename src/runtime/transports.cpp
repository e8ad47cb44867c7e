#include "runtime/transports.hpp"

#include <algorithm>

#include "bootstrap/socket/address.hpp"
#include "memory/numa.hpp"
#include "transport/fabric/fabric_transport.hpp"

namespace railyard {
namespace {

/// Until libfabric 1.18 took it in, the faster of its two TCP providers was called net.
[[maybe_unused]] FabricChoice tcp_choice(const Settings& settings, const std::string& interface) {
  const auto chosen_name = [&] {
    const auto addresses = bootstrap::interface_addresses();
    const auto chosen = bootstrap::choose_address(addresses, interface);
    return std::ranges::find(addresses, chosen, &bootstrap::InterfaceAddress::address)->name;
  };
  if (settings.provider.empty()) return {{"net", "tcp"}, chosen_name()};
  return {{settings.provider}, interface.empty() ? "" : chosen_name(), FabricChoice::Role::stand_in};
}

/// Any NIC may have to take over all peers, and a second port of it as many again.
std::size_t most_links_of_a_nic(const Placement& placement, const RouteTable& routes) {
  constexpr std::size_t kSpares = 4;
  std::size_t links = kSpares;
  for (const auto& [pe, route] : routes.network_routes) {
    if (route.via != Via::verbs) continue;
    const auto on_its_nic = [&](const RailPair& pair) {
      return std::ranges::count(route.rails, pair.nic, &RailPair::nic);
    };
    const auto ports = on_its_nic(std::ranges::max(route.rails, {}, on_its_nic));
    links += ports * placement.plan.flows(route);
  }
  return links;
}

}  // namespace

std::optional<int> network_node(const PePlan& pe) {
  return placeable_node(!pe.rails.empty() && pe.rails.front().numa ? pe.rails.front().numa : pe.numa);
}

TransportOpener::TransportOpener(Accelerator& accelerator, const Placement& placement, const RouteTable& routes,
                                 const Settings& settings, HeapMemory& heap)
    : placement_(placement),
      routes_(routes),
      settings_(settings),
      heap_(heap),
      atomics_(heap),
      buffers_([&accelerator](std::size_t bytes, std::optional<int> node) {
        return accelerator.allocate_host(bytes, placeable_node(node));
      }) {}

std::vector<std::shared_ptr<verbs::Nic>> TransportOpener::verbs_nics() {
  const std::lock_guard lock(mutex_);
  const std::vector<Rail>& rails = placement_.mine.rails;
  std::vector<std::shared_ptr<verbs::Nic>> nics;
  for (const auto& [name, nic] : verbs_nics_) {
    if (nic) nics.insert(!rails.empty() && rails.front().nic == name ? nics.begin() : nics.end(), nic);
  }
  return nics;
}

std::unique_ptr<Transport> TransportOpener::open(const CandidatePath& path, std::size_t exposed,
                                                 std::span<std::byte> scratch) {
  const std::lock_guard lock(mutex_);
  const PePlan& mine = placement_.mine;
  const bool is_main_nic = !mine.rails.empty() && mine.rails.front().nic == path.own.nic;
  const bool may_update =
      is_main_nic && choose_updater({.failover = settings_.failover, .main_nic_has_atomics = true}) == Updater::nic;
  [[maybe_unused]] const TransportParts parts{.me = mine.pe,
                                              .settings = settings_,
                                              .heap = heap_,
                                              .exposed = exposed,
                                              .scratch = scratch,
                                              .allocate = std::bind_front(&BlockPool::take, &buffers_),
                                              .most_links = most_links_of_a_nic(placement_, routes_),
                                              .rails = std::max<std::size_t>(1, mine.rails.size()),
                                              .may_reach_heap = path.is_tcp() ? !heap_.on_gpu() : !mine.gpu || path.gdr,
                                              .atomics = may_update ? &atomics_ : nullptr,
                                              .needs_flush = path.flush_after_get};
  switch (path.kind) {
#if RAILYARD_TRANSPORT_VERBS
    case TransportKind::verbs: return open_verbs(path, parts, verbs_nics_[path.own.nic]);
#endif
#if RAILYARD_TRANSPORT_FABRIC
    case TransportKind::fabric:
      return open_fabric({{path.provider}, path.own.nic, FabricChoice::Role::rail}, path.numa, parts);
    case TransportKind::tcp: return open_fabric(tcp_choice(settings_, interface()), network_node(mine), parts);
#endif
    default: break;
  }
  const bool is_verbs = path.kind == TransportKind::verbs;
  fail(ErrorKind::system, "this build lacks {}; build with it, or leave {} out of RAILYARD_TRANSPORTS",
       is_verbs ? "libibverbs" : "libfabric", is_verbs ? "verbs" : "fabric");
}

}  // namespace railyard
