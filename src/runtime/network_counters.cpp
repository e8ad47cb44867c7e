#include <fmt/format.h>

#include "runtime/network.hpp"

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
  if (const auto& endpoint = dispatcher.connections().endpoints()[pe]) {
    counters.connections += std::ranges::count_if(endpoint->wireup().connections(), is_up);
    counters.failovers += endpoint->failovers();
  }
}

void add_rails(std::map<std::string, RailCounters>& by_name, const Endpoint& endpoint) {
  for (const Connection& connection : endpoint.wireup().connections()) {
    if (!connection.was_ever_up()) continue;
    const CandidatePath& path = connection.path();
    RailCounters& rail = by_name[path.is_tcp() ? "tcp" : fmt::format("{}:{}", path.own.nic, path.own.port)];
    const Link::Counts& counts = connection.link().counts;
    rail.bytes_sent += counts.bytes_sent;
    rail.bytes_read += counts.bytes_read;
    rail.packets += counts.packets_sent;
    rail.doorbells += counts.doorbells;
    rail.connections += is_up(connection) ? 1 : 0;
    rail.failovers += connection.losses();
  }
}

}  // namespace

RouteCounters Network::route_counters(int pe) {
  RouteCounters counters;
  for (const auto& queue : queues_) proxy_->locked(*queue, [&] { add_route(counters, queue->dispatcher(), pe); });
  return counters;
}

std::vector<RailCounters> Network::rail_counters() {
  std::map<std::string, RailCounters> by_name;
  for (const auto& queue : queues_) {
    proxy_->locked(*queue, [&] {
      for (const auto& endpoint : queue->dispatcher().connections().endpoints()) {
        if (endpoint) add_rails(by_name, *endpoint);
      }
    });
  }
  std::vector<RailCounters> rails;
  for (auto& [name, rail] : by_name) {
    rail.name = name;
    rails.push_back(std::move(rail));
  }
  return rails;
}

std::string Network::describe_counters() {
  const int me = parts_.placement.me;
  std::string text;
  for (const auto& [pe, route] : parts_.routes.network_routes) {
    const RouteCounters to = route_counters(pe);
    if (to.connections == 0) continue;
    text += fmt::format(
        "railyard: PE {}: to PE {}: puts {} ({} B), gets {} ({} B), atomics {}, connections {}, failovers {}\n", me, pe,
        to.puts, to.bytes_put, to.gets, to.bytes_got, to.atomics, to.connections, to.failovers);
  }
  for (const RailCounters& rail : rail_counters()) {
    text += fmt::format(
        "railyard: PE {}: rail {}: sent {} B, read {} B, packets {}, doorbells {}, connections {}, failovers {}\n", me,
        rail.name, rail.bytes_sent, rail.bytes_read, rail.packets, rail.doorbells, rail.connections, rail.failovers);
  }
  return text;
}

}  // namespace railyard
