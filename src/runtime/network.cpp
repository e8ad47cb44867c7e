#include "runtime/network.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "memory/numa.hpp"
#include "transport/fabric/fabric_transport.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace railyard {
namespace {

std::size_t whole_pages(std::size_t bytes) { return round_up(bytes, page_size()); }

/// Until libfabric 1.18 took it in, the faster of its two TCP providers was called net.
[[maybe_unused]] FabricChoice tcp_choice(const Settings& settings, const std::string& interface) {
  if (!settings.provider.empty()) return {{settings.provider}, interface, FabricChoice::Role::stand_in};
  const auto addresses = bootstrap::interface_addresses();
  const auto chosen = bootstrap::choose_address(addresses, interface);
  return {{"net", "tcp"}, std::ranges::find(addresses, chosen, &bootstrap::InterfaceAddress::address)->name};
}

/// The proxy of a GPU job stays awake for peers' kernels as much as for its own PE's, and neither can wake it.
Proxy::Idle idle_policy(const Network::Parts& parts) {
  const bool has_core = parts.placement.proxies_have_cores();
  const bool pays = parts.heap.on_gpu() && has_core && !parts.routes.network_routes.empty();
  if (parts.settings.proxy_spin.value_or(pays)) {
    log(LogLevel::info, "the proxy keeps polling when idle; RAILYARD_PROXY_SPIN=0 frees its core");
    return Proxy::Idle::spins;
  }
  return has_core ? Proxy::Idle::spins_then_sleeps : Proxy::Idle::yields_then_sleeps;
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

Network::Network(const Parts& parts, std::size_t extent)
    : parts_(parts),
      extent_(extent),
      exposed_(parts.heap.on_gpu() ? parts.heap.bytes().size() : whole_pages(extent)),
      ring_(parts.accelerator.allocate_host(parts.settings.queue_depth * sizeof(detail::Request),
                                            network_node(parts.placement.mine))),
      scratch_(parts.accelerator.allocate_host(Dispatcher::kScratchBytes + detail::kBounceSlots * detail::kBounceBytes,
                                               network_node(parts.placement.mine))),
      mail_(parts.placement.me, interface()),
      transports_(std::bind_front(&Network::open_transport, this), exposed_) {
  const Placement& placement = parts.placement;
  std::vector<UdpMail::Address> addresses;
  for (const std::string& address : parts.bootstrap.all_gather(to_bytes(mail_.address()))) {
    addresses.push_back(from_bytes<UdpMail::Address>(address));
  }
  mail_.set_addresses(std::move(addresses));

  Dispatcher::Wiring wiring{.network = {.me = placement.me,
                                        .pe_count = placement.pe_count(),
                                        .mail = mail_,
                                        .transports = transports_,
                                        .peer = std::bind_front(&Network::peer, this),
                                        .scratch = scratch_.bytes(),
                                        .timeout = parts.settings.timeout,
                                        .failover = parts.settings.failover,
                                        .learns = placement.pe_count() > parts.settings.prove_all_up_to},
                            .heap = parts.heap,
                            .status = parts.health.status()};
  for (const auto& [pe, route] : parts.routes.network_routes) {
    if (detail::is_mapped(parts.routes.entries[pe].offset)) wiring.mapped.push_back(pe);
  }
  dispatcher_.emplace(wiring);
  dispatcher_->set_extent(extent);
  reader_.emplace(ring(), bounce_slots(), parts.health.mailbox(), *dispatcher_);
  if (parts.settings.chaos != 0) {
    reader_->start_chaos(std::uint64_t{static_cast<unsigned>(placement.me)} << 32 | parts.settings.chaos,
                         parts.heap.bytes());
  }
  connect_at_init();
}

void Network::connect_at_init() {
  const Placement& placement = parts_.placement;
  const auto& routes = parts_.routes.network_routes;
  // Opening takes long, and would count as silence with the peers. A failure is told by the ways that need the device.
  for (const CandidatePath& way : routes.empty() ? std::vector<CandidatePath>() : peer(routes.begin()->first).ways) {
    try {
      if (way.stripe != CandidatePath::kSpare || transports_.all().empty()) transports_.for_way(way);
    } catch (const Error& error) {
      log(LogLevel::info, error.what());
    }
  }
  parts_.bootstrap.barrier();
  for (const auto& [pe, route] : routes) {
    if (placement.plan.proves_at_init(placement.me, pe)) dispatcher_->switchboard().channel(pe);
  }
  proxy_.emplace(*dispatcher_, *reader_, parts_.health.status(), std::bind_front(&Health::fail, &parts_.health),
                 placement.mine.proxy_cpus, idle_policy(parts_));
  wait_for_channels();
}

std::span<detail::Request> Network::ring() const {
  return {reinterpret_cast<detail::Request*>(ring_.data()), parts_.settings.queue_depth};
}

void Network::extend(std::size_t extent) {
  if (std::exchange(extent_, extent) == extent) return;
  if (extent > exposed_) {
    exposed_ = std::min(std::max(whole_pages(extent), 2 * exposed_), parts_.heap.bytes().size());
    proxy_->exclusively([&] { dispatcher_->switchboard().expose(exposed_); });
    wait_for_channels();
  }
  proxy_->exclusively([&] { dispatcher_->set_extent(extent); });
}

void Network::wait_for_channels() {
  bool is_quiet = false;
  for (Backoff backoff; !is_quiet; proxy_->lend_a_hand() ? backoff.reset() : backoff.wait()) {
    proxy_->exclusively([&] { is_quiet = dispatcher_->switchboard().is_quiet(); });
  }
}

FarPe Network::peer(int pe) const {
  if (!parts_.routes.network_routes.contains(pe)) {
    fail(ErrorKind::system,
         "atomics on PE {} need a network, since those of several processors are not atomic with each other on this "
         "route; add verbs or fabric to RAILYARD_TRANSPORTS",
         pe);
  }
  return {parts_.placement.names[pe], parts_.placement.plan.candidate_paths(parts_.placement.me, pe),
          parts_.placement.places[pe].machine};
}

std::string Network::interface() const { return parts_.placement.shares_loopback ? "lo" : parts_.settings.iface; }

std::unique_ptr<Transport> Network::open_transport(const CandidatePath& way, std::size_t exposed) {
  const PePlan& mine = parts_.placement.mine;
  const Settings& settings = parts_.settings;
  [[maybe_unused]] const TransportParts parts{
      .me = mine.pe,
      .settings = settings,
      .heap = parts_.heap,
      .exposed = exposed,
      .scratch = scratch_.bytes(),
      .allocate =
          [this](std::size_t bytes, std::optional<int> node) {
            return parts_.accelerator.allocate_host(bytes, placeable_node(node));
          },
      .most_links = most_links_of_a_nic(parts_.placement, parts_.routes),
      .rails = std::max<std::size_t>(1, mine.rails.size()),
      .may_reach_heap = way.is_tcp() ? !parts_.heap.on_gpu() : !mine.gpu || way.gdr,
      .may_update = !settings.failover && !mine.rails.empty() && mine.rails.front().nic == way.own.nic,
      .needs_flush = way.flush};
#if RAILYARD_TRANSPORT_VERBS
  if (way.kind == TransportKind::verbs) return open_verbs(way, parts);
#endif
#if RAILYARD_TRANSPORT_FABRIC
  if (way.kind == TransportKind::fabric)
    return open_fabric({{way.provider}, way.own.nic, FabricChoice::Role::rail}, way.numa, parts);
  if (way.is_tcp()) return open_fabric(tcp_choice(settings, interface()), network_node(mine), parts);
#endif
  fail(ErrorKind::system, "this build lacks {}; build with it, or leave {} out of RAILYARD_TRANSPORTS",
       way.kind == TransportKind::verbs ? "libibverbs" : "libfabric",
       way.kind == TransportKind::verbs ? "verbs" : "fabric");
}

}  // namespace railyard
