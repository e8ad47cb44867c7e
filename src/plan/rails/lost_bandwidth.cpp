#include "plan/rails/lost_bandwidth.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "plan/routes/gids.hpp"

namespace railyard {
namespace {

constexpr std::size_t kMachinesToName = 6;

bool can_talk(const NetPort& port, const NetPort& peer, const Settings& settings) {
  if (peer.unfit && peer.unfit != Unfit::other_fabric) return false;
  if (port.nic->api != peer.nic->api || port.nic->provider != peer.nic->provider) return false;
  return port.nic->api == NicApi::fabric || pair_gids(*port.port, *peer.port, settings).has_value();
}

}  // namespace

std::vector<const NetPort*> faster_lost_ports(const Host& host) {
  struct Lost {
    std::vector<const NetPort*> ports;
    double gbs = 0;
  };
  std::map<std::pair<std::string_view, std::optional<LinkLayer>>, Lost> fabrics;
  double kept_gbs = 0;
  for (const NetPort& port : host.table.ports) {
    if (!port.unfit) kept_gbs += port.gbs;
    if (port.unfit != Unfit::other_fabric) continue;
    Lost& lost = fabrics[{port.nic->provider, port.port->link}];
    lost.ports.push_back(&port);
    lost.gbs += port.gbs;
  }
  const auto fastest = std::ranges::max_element(fabrics, {}, [](const auto& entry) { return entry.second.gbs; });
  if (fastest == fabrics.end() || !is_clear_gain(fastest->second.gbs, kept_gbs)) return {};
  return fastest->second.ports;
}

std::string machines_out_of_reach(const Job& job, const Host& host, std::span<const NetPort* const> ports) {
  Settings settings = job.settings;
  settings.gid_index.reset();  // A forced row is meant for the job's fabric.
  const auto is_reached = [&](const NetPort& peer) {
    return std::ranges::any_of(ports, [&](const NetPort* port) { return can_talk(*port, peer, settings); });
  };
  std::vector<std::string_view> names;
  for (const Host& other : job.hosts) {
    if (&other != &host && !other.pes.empty() && std::ranges::none_of(other.table.ports, is_reached)) {
      names.push_back(other.name);
    }
  }
  const std::size_t named = std::min(names.size(), kMachinesToName);
  return fmt::format("{}{}", fmt::join(std::span(names).first(named), ", "),
                     named == names.size() ? "" : fmt::format(" and {} more", names.size() - named));
}

}  // namespace railyard
