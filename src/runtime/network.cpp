#include "runtime/network.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "memory/numa.hpp"
#include "runtime/doorbells.hpp"
#include "transport/connection/udp_out_of_band.hpp"

namespace railyard {
namespace {

std::size_t whole_pages(std::size_t bytes) { return round_up(bytes, page_size()); }

/// The proxy of a GPU job keeps polling, since neither its own kernels nor its peers' can wake it.
Proxy::Idle idle_policy(const Network::Parts& parts) {
  const bool has_core = parts.placement.proxies_have_cores();
  const bool pays = parts.heap.on_gpu() && has_core && !parts.routes.network_routes.empty();
  if (parts.settings.proxy_spin.value_or(pays)) {
    log(LogLevel::info, "the proxy keeps polling when idle; RAILYARD_PROXY_SPIN=0 frees its core");
    return Proxy::Idle::spins;
  }
  return has_core ? Proxy::Idle::spins_then_sleeps : Proxy::Idle::yields_then_sleeps;
}

/// Each thread needs one of the CPUs that the plan gives the proxy, and must leave one to the program.
unsigned proxy_thread_count(const Placement& placement) {
  const int spare_cpus = placement.cpus_here / placement.pes_here - 1;
  return std::max(1, std::min(spare_cpus, static_cast<int>(placement.mine.proxy_cpus.size())));
}

}  // namespace

Network::Network(const Parts& parts, const RelayLayout& relays, std::size_t extent)
    : parts_(parts),
      extent_(extent),
      exposed_(parts.heap.on_gpu() ? parts.heap.bytes().size() : whole_pages(extent)),
      opener_(parts.accelerator, parts.placement, parts.routes, parts.settings, parts.heap) {
  make_queues(relays);
  connect_at_init();
}

/// Two PEs need not give each other queues of the same index. Those two queues talk to each other, then the next of
/// each, and so on, so that every queue has one partner on every peer.
void Network::make_queues(const RelayLayout& relays) {
  const Placement& placement = parts_.placement;
  const RouteTable& routes = parts_.routes;
  const unsigned count = routes.queue_count;
  std::vector<std::unique_ptr<UdpOutOfBand>> sockets;
  sockets.reserve(count);
  for (unsigned index = 0; index < count; ++index) {
    sockets.push_back(std::make_unique<UdpOutOfBand>(placement.me, opener_.interface()));
  }
  std::vector<std::string> offers;
  for (const detail::RouteEntry& entry : routes.entries) {
    std::string& offer = offers.emplace_back();
    for (unsigned step = 0; step < count; ++step)
      offer += to_bytes(sockets[(entry.via.queue + step) % count]->address());
  }
  const std::vector<std::string> partners = parts_.bootstrap.all_to_all(offers);
  auto relay_routes = relays.agree(parts_.bootstrap, routes, parts_.heap.bytes().data());

  Queue::Parts queue_parts{
      .me = placement.me,
      .pe_count = placement.pe_count(),
      .settings = parts_.settings,
      .heap = parts_.heap,
      .atomics = opener_.atomics(),
      .exposed = exposed_,
      .allocate_pinned =
          [&](std::size_t bytes) { return parts_.accelerator.allocate_host(bytes, network_node(placement.mine)); },
      .open_transport = std::bind_front(&TransportOpener::open, &opener_),
      .describe_pe = std::bind_front(&Network::describe_pe, this)};
  for (const auto& [pe, route] : routes.network_routes) {
    if (detail::is_mapped(routes.entries[pe].offset)) queue_parts.mapped_pes.push_back(pe);
  }
  for (unsigned index = 0; index < count; ++index) {
    using Address = UdpOutOfBand::Address;
    std::vector<Address> addresses;
    for (int pe = 0; pe < placement.pe_count(); ++pe) {
      const unsigned step = (index + count - routes.entries[pe].via.queue) % count;
      addresses.push_back(from_bytes<Address>(partners[pe].substr(step * sizeof(Address), sizeof(Address))));
    }
    sockets[index]->set_addresses(std::move(addresses));
    queue_parts.index = index;
    queue_parts.relays = {std::move(relay_routes[index]), std::bind_front(&Accelerator::copy, &parts_.accelerator)};
    Queue& queue = *queues_.emplace_back(std::make_unique<Queue>(queue_parts, std::move(sockets[index])));
    queue.dispatcher().set_extent(extent_);
    serve_doorbells(queue, parts_.settings);
    if (parts_.settings.chaos != 0) {
      const std::uint64_t stream = static_cast<std::uint64_t>(placement.me) * count + index;
      queue.reader().start_chaos(stream << 32 | parts_.settings.chaos, parts_.heap.bytes());
    }
  }
}

void Network::connect_at_init() {
  const Placement& placement = parts_.placement;
  const RouteTable& routes = parts_.routes;
  // Opening a device takes long, so it comes before the peers start their watchdogs. If it fails, wireup reports that
  // for each path that needs the device.
  for (const auto& [pe, route] : routes.network_routes) {
    TransportSet& transports = queues_[routes.entries[pe].via.queue]->transports();
    for (const CandidatePath& path : transports.all().empty() ? describe_pe(pe).paths : std::vector<CandidatePath>()) {
      try {
        if (path.stripe != CandidatePath::kSpare || transports.all().empty()) transports.for_path(path);
      } catch (const Error& error) {
        log(LogLevel::info, error.what());
      }
    }
  }
  parts_.bootstrap.barrier();
  for (const auto& [pe, route] : routes.network_routes) {
    if (!placement.plan.probes_at_init(placement.me, pe)) continue;
    queues_[routes.entries[pe].via.queue]->dispatcher().connections().endpoint(pe);
  }
  std::vector<Queue*> queues;
  queues.reserve(queues_.size());
  for (const auto& queue : queues_) queues.push_back(queue.get());
  proxy_.emplace(queues, parts_.health.status(), std::bind_front(&Health::fail, &parts_.health),
                 Proxy::Threads{proxy_thread_count(placement), placement.mine.proxy_cpus, idle_policy(parts_)});
  wait_for_connections();
}

void Network::extend(std::size_t extent) {
  if (std::exchange(extent_, extent) == extent) return;
  if (extent > exposed_) {
    exposed_ = std::min(std::max(whole_pages(extent), 2 * exposed_), parts_.heap.bytes().size());
    send_keys();
  }
  for (const auto& queue : queues_) proxy_->locked(*queue, [&] { queue->dispatcher().set_extent(extent); });
}

void Network::send_keys() {
  proxy_->locked_all([&] {
    for (const auto& queue : queues_) queue->dispatcher().connections().expose(exposed_);
  });
  wait_for_connections();
}

void Network::wait_until(Queue& queue, const std::function<bool()>& done) {
  bool is_done = false;
  for (Backoff backoff; !is_done; proxy_->progress() ? backoff.reset() : backoff.wait()) {
    proxy_->locked(queue, [&] { is_done = done(); });
  }
}

void Network::wait_for_connections() {
  for (const auto& queue : queues_) wait_until(*queue, [&] { return queue->dispatcher().connections().is_settled(); });
}

RemotePe Network::describe_pe(int pe) const {
  if (!parts_.routes.network_routes.contains(pe)) {
    fail(ErrorKind::system,
         "atomics on PE {} need a network, since those of several processors are not atomic with each other on this "
         "route; add verbs or fabric to RAILYARD_TRANSPORTS",
         pe);
  }
  return {parts_.placement.names[pe], parts_.placement.plan.candidate_paths(parts_.placement.me, pe),
          parts_.placement.places[pe].machine};
}

}  // namespace railyard
