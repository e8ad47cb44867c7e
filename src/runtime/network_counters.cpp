#include <fmt/format.h>

#include "runtime/network.hpp"

namespace railyard {
namespace {

bool is_up(const Negotiation::Attempt& attempt) { return attempt.state == Negotiation::State::up; }

}  // namespace

RouteCounters Network::route_counters(int pe) {
  RouteCounters counters;
  proxy_->exclusively([&] {
    const auto [puts, bytes_put, gets, bytes_got, atomics] = dispatcher_->counts(pe);
    counters = {puts, bytes_put, gets, bytes_got, atomics};
    if (const auto& channel = dispatcher_->switchboard().channels()[pe]) {
      counters.connections = std::ranges::count_if(channel->negotiation().attempts(), is_up);
      counters.failovers = channel->failovers();
    }
  });
  return counters;
}

std::vector<RailCounters> Network::rail_counters() {
  std::map<std::string, RailCounters> by_name;
  proxy_->exclusively([&] {
    for (const auto& channel : dispatcher_->switchboard().channels()) {
      if (!channel) continue;
      for (const auto& lane : channel->lanes()) {
        const CandidatePath& way = lane->attempt.way;
        RailCounters& rail = by_name[way.is_tcp() ? "tcp" : fmt::format("{}:{}", way.own.nic, way.own.port)];
        const Link::Counts& counts = lane->link.counts;
        rail.bytes_sent += counts.bytes_sent;
        rail.bytes_read += counts.bytes_read;
        rail.packets += counts.packets_sent;
        rail.doorbells += counts.doorbells;
        ++(is_up(lane->attempt) ? rail.connections : rail.failovers);
      }
    }
  });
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
