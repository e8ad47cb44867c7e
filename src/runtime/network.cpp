#include "runtime/network.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "memory/numa.hpp"
#include "transport/fabric/fabric_transport.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace railyard {
namespace {

std::size_t whole_pages(std::size_t bytes) { return round_up(bytes, page_size()); }

VerbsLayout verbs_layout(const Placement& placement, const RouteTable& routes) {
  VerbsLayout layout;
  const bool has_gpu = placement.mine.gpu.has_value();
  const auto add_nic = [&](const Rail& rail) {
    if (std::ranges::count(layout.nics, rail.nic, &VerbsLayout::Nic::name) != 0) return;
    layout.nics.push_back({rail.nic, placeable_node(rail.numa), !has_gpu || rail.gdr, has_gpu && rail.flush});
  };
  std::ranges::for_each(placement.mine.rails, add_nic);
  for (const auto& [pe, route] : routes.network_routes) {
    if (route.via != Via::verbs) continue;
    const RailPair& pair = route.rails.front();
    layout.peers[pe] = {placement.names[pe] + ", " + pair.peer_nic, pair.nic, pair.port, pair.gid_index.value_or(0)};
    add_nic(placement.plan.rail(placement.me, pair.nic, pair.port));
  }
  return layout;
}

[[noreturn, maybe_unused]] void fail_for_lack_of(const char* transport, const char* package) {
  fail(ErrorKind::system,
       "the plan needs {0}, which this build lacks; build with {1}, or leave {0} out of RAILYARD_TRANSPORTS", transport,
       package);
}

}  // namespace

std::optional<int> network_node(const PePlan& pe) {
  return placeable_node(!pe.rails.empty() && pe.rails.front().numa ? pe.rails.front().numa : pe.numa);
}

template <class Ask, class Take>
void Network::exchange(Ask ask, Take take) {
  std::vector<std::string> outgoing(bootstrap_.size());
  for (const auto& [pe, transport] : transport_to_) outgoing[pe] = std::invoke(ask, transport, pe);
  const auto incoming = bootstrap_.all_to_all(std::move(outgoing));
  for (const auto& [pe, transport] : transport_to_) take(*transport, pe, incoming[pe]);
}

Network::Network(const Parts& parts, std::size_t extent)
    : bootstrap_(parts.bootstrap),
      heap_(parts.heap),
      exposed_(heap_.on_gpu() ? heap_.bytes().size() : whole_pages(extent)),
      depth_(parts.settings.queue_depth) {
  const std::optional<int> node = network_node(parts.placement.mine);
  ring_ = parts.accelerator.allocate_host(depth_ * sizeof(detail::Request), node);
  scratch_ =
      parts.accelerator.allocate_host(Dispatcher::kScratchBytes + detail::kBounceSlots * detail::kBounceBytes, node);
  open_transports(parts);

  Dispatcher::Wiring wiring{parts.placement.me,   heap_, scratch_.bytes(), {}, {}, parts.settings.timeout,
                            parts.health.status()};
  for (const auto& transport : transports_) wiring.transports.push_back(transport.get());
  wiring.connections.resize(bootstrap_.size());
  exchange(&Transport::address_for, [&](Transport& transport, int pe, const std::string& address) {
    wiring.connections[pe] = &transport.connect(pe, address);
    if (detail::is_mapped(parts.routes.entries[pe].offset)) wiring.mapped.push_back(pe);
  });
  // No PE gets past this exchange before all are ready to receive.
  exchange(&Transport::keys_for, std::mem_fn(&Transport::take_keys));

  dispatcher_.emplace(wiring);
  dispatcher_->set_extent(extent);
  reader_.emplace(ring(), bounce_slots(), parts.health.mailbox(), *dispatcher_);
  proxy_.emplace(*dispatcher_, *reader_, parts.health.status(), std::bind_front(&Health::fail, &parts.health),
                 parts.placement.mine.proxy_cpus);
  proxy_->post([](Dispatcher& dispatcher) {
    dispatcher.probe_all();
    return false;
  });
}

std::span<detail::Request> Network::ring() const { return {reinterpret_cast<detail::Request*>(ring_.data()), depth_}; }

void Network::extend(std::size_t extent) {
  if (extent > exposed_) {
    exposed_ = std::min(std::max(whole_pages(extent), 2 * exposed_), heap_.bytes().size());
    for (const auto& transport : transports_) proxy_->exclusively([&] { transport->expose(exposed_); });
    exchange(&Transport::keys_for, [&](Transport& transport, int pe, const std::string& keys) {
      proxy_->exclusively([&] { transport.take_keys(pe, keys); });
    });
  }
  proxy_->exclusively([&] { dispatcher_->set_extent(extent); });
}

void Network::open_transports(const Parts& parts) {
  const Placement& placement = parts.placement;
  [[maybe_unused]] const AllocatePinned allocate = std::bind_front(&Accelerator::allocate_host, &parts.accelerator);

  if (const VerbsLayout layout = verbs_layout(placement, parts.routes); !layout.peers.empty()) {
#if RAILYARD_TRANSPORT_VERBS
    transports_.push_back(open_verbs(layout, heap_, exposed_, scratch_.bytes(), allocate, parts.settings.timeout));
#else
    fail_for_lack_of("verbs", "libibverbs");
#endif
    for (const auto& [pe, peer] : layout.peers) transport_to_[pe] = transports_.back().get();
  }

  std::map<int, std::string> by_tcp;
  std::string unused_nic;
  for (const auto& [pe, route] : parts.routes.network_routes) {
    if (route.via != Via::fabric) continue;
    by_tcp[pe] = placement.names[pe];
    if (!route.rails.empty()) unused_nic = route.rails.front().nic;
  }
  if (!unused_nic.empty()) {
    log(LogLevel::warning,
        fmt::format("taking TCP in place of the planned {}: of libfabric's providers, this version drives only tcp",
                    unused_nic));
  }
  if (!by_tcp.empty()) {
#if RAILYARD_TRANSPORT_FABRIC
    const std::string interface = placement.pes_here == placement.pe_count() ? "lo" : parts.settings.iface;
    transports_.push_back(open_fabric(by_tcp, interface, network_node(placement.mine), allocate));
#else
    fail_for_lack_of("fabric", "libfabric");
#endif
    for (const auto& [pe, name] : by_tcp) transport_to_[pe] = transports_.back().get();
  }
}

}  // namespace railyard
