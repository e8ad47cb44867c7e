#include "runtime/network_counters.hpp"

#include <fmt/format.h>

namespace railyard {
namespace {

bool is_up(const Connection& connection) { return connection.state() == Connection::State::up; }

void add_route(RouteCounters& counters, Dispatcher& dispatcher, int pe) {
  const Dispatcher::Counts& counts = dispatcher.counts(pe);
  counters.puts += counts.puts;
  counters.bytes_put += counts.bytes_put;
  counters.gets += counts.gets;
  counters.bytes_got += counts.bytes_got;
  counters.atomics += counts.atomics;
  if (const Relays::Counts* const relayed = dispatcher.relays().counts(pe)) counters.bytes_relayed += relayed->bytes;
  if (const auto& endpoint = dispatcher.connections().endpoints()[pe]) {
    counters.connections += std::ranges::count_if(endpoint->wireup().connections(), is_up);
    counters.failovers += endpoint->failovers();
  }
}

void add_rails(std::map<std::string, RailCounters>& by_name, const Endpoint& endpoint) {
  for (const Connection& connection : endpoint.wireup().connections()) {
    if (!connection.was_ever_up()) continue;
    RailCounters& rail = by_name[connection.path().rail_name()];
    const Link::Counts& counts = connection.link().counts;
    rail.bytes_sent += counts.bytes_sent;
    rail.bytes_read += counts.bytes_read;
    rail.packets += counts.packets_sent;
    rail.doorbells += counts.doorbells;
    rail.connections += is_up(connection) ? 1 : 0;
    rail.failovers += connection.losses();
  }
}

std::vector<Doorbells::Count> counts_of(Doorbells* doorbells) {
  return doorbells != nullptr ? doorbells->counts() : std::vector<Doorbells::Count>();
}

RouteCounters count_route(Network& network, std::span<const Doorbells::Count> posted, int pe) {
  RouteCounters counters;
  for (const auto& queue : network.queues())
    network.proxy().locked(*queue, [&] { add_route(counters, queue->dispatcher(), pe); });
  for (const Doorbells::Count& count : posted) counters.kernel_requests += count.pe == pe ? count.requests : 0;
  return counters;
}

}  // namespace

RouteCounters NetworkCounters::route(int pe) const {
  return network != nullptr ? count_route(*network, counts_of(doorbells), pe) : RouteCounters();
}

std::vector<RailCounters> NetworkCounters::rails() const {
  if (network == nullptr) return {};
  std::map<std::string, RailCounters> by_name;
  for (const auto& queue : network->queues()) {
    network->proxy().locked(*queue, [&] {
      for (const auto& endpoint : queue->dispatcher().connections().endpoints()) {
        if (endpoint) add_rails(by_name, *endpoint);
      }
    });
  }
  for (const Doorbells::Count& count : counts_of(doorbells)) by_name[count.rail].kernel_requests += count.requests;
  std::vector<RailCounters> rails;
  for (auto& [name, rail] : by_name) {
    rail.name = name;
    rails.push_back(std::move(rail));
  }
  return rails;
}

std::string NetworkCounters::describe(int me, const RouteTable& routes, const DoorbellChoice& doorbell) const {
  const std::vector<Doorbells::Count> posted = counts_of(doorbells);
  const auto by_kernels = [&](std::uint64_t requests) {
    return doorbells != nullptr ? fmt::format(", kernel requests {}", requests) : "";
  };
  std::string text;
  for (const auto& [pe, route] : routes.network_routes) {
    const RouteCounters to = count_route(*network, posted, pe);
    if (to.connections == 0) continue;
    text += fmt::format(
        "railyard: PE {}: to PE {}: puts {} ({} B), gets {} ({} B), atomics {}, connections {}, failovers {}{}{}\n", me,
        pe, to.puts, to.bytes_put, to.gets, to.bytes_got, to.atomics, to.connections, to.failovers,
        by_kernels(to.kernel_requests), to.bytes_relayed != 0 ? fmt::format(", relayed {} B", to.bytes_relayed) : "");
  }
  for (const RailCounters& rail : rails()) {
    text += fmt::format(
        "railyard: PE {}: rail {}: sent {} B, read {} B, packets {}, doorbells {}, connections {}, failovers {}{}\n",
        me, rail.name, rail.bytes_sent, rail.bytes_read, rail.packets, rail.doorbells, rail.connections, rail.failovers,
        by_kernels(rail.kernel_requests));
  }
  if (text.empty()) return fmt::format("railyard: PE {}: nothing took the network\n", me);
  return text +
         fmt::format("railyard: PE {}: doorbell {}: {}\n", me, to_string(doorbell.ringer), doorbell.explanation());
}

}  // namespace railyard
