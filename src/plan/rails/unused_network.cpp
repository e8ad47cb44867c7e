#include "plan/rails/unused_network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "plan/routes/gids.hpp"

namespace railyard {
namespace {

constexpr std::size_t kMachinesToName = 6;

bool can_talk(const NetPort& port, const NetPort& peer, const Settings& settings) {
  if (peer.unusable && peer.unusable != Unusable::other_network) return false;
  if (port.nic->api != peer.nic->api || port.nic->provider != peer.nic->provider) return false;
  return port.nic->api == NicApi::fabric || pair_gids(*port.port, *peer.port, settings).has_value();
}

}  // namespace

std::vector<const NetPort*> faster_unused_ports(const JobHost& host) {
  struct Unused {
    std::vector<const NetPort*> ports;
    double gbs = 0;
  };
  std::map<std::pair<std::string_view, std::optional<LinkLayer>>, Unused> networks;
  double kept_gbs = 0;
  for (const NetPort& port : host.table.ports) {
    if (!port.unusable) kept_gbs += port.gbs;
    if (port.unusable != Unusable::other_network) continue;
    Unused& unused = networks[{port.nic->provider, port.port->link}];
    unused.ports.push_back(&port);
    unused.gbs += port.gbs;
  }
  const auto fastest = std::ranges::max_element(networks, {}, [](const auto& entry) { return entry.second.gbs; });
  if (fastest == networks.end() || !is_clear_gain(fastest->second.gbs, kept_gbs)) return {};
  return fastest->second.ports;
}

std::string unreachable_machines(const Job& job, const JobHost& host, std::span<const NetPort* const> ports) {
  Settings settings = job.settings;
  settings.gid_index.reset();  // A forced GID index applies only to the job's network.
  const auto is_reached = [&](const NetPort& peer) {
    return std::ranges::any_of(ports, [&](const NetPort* port) { return can_talk(*port, peer, settings); });
  };
  std::vector<std::string_view> names;
  for (const JobHost& other : job.hosts) {
    if (&other != &host && !other.pes.empty() && std::ranges::none_of(other.table.ports, is_reached)) {
      names.push_back(other.name);
    }
  }
  const std::size_t named = std::min(names.size(), kMachinesToName);
  return fmt::format("{}{}", fmt::join(std::span(names).first(named), ", "),
                     named == names.size() ? "" : fmt::format(" and {} more", names.size() - named));
}

}  // namespace railyard
