#include "plan/rails/rail_numbers.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace railyard {
namespace {

// Names a port across machines: whether it lacks a PCI address, the address, its number, and a count of repeats.
using PortPlace = std::tuple<bool, BusId, int, int>;

std::vector<PortPlace> places_of(const JobHost& host) {
  std::vector<PortPlace> places;
  std::map<std::pair<std::optional<BusId>, int>, int> repeats;
  for (const NetPort& port : host.table.ports) {
    const std::optional<BusId>& bus = port.nic->bus;
    places.emplace_back(!bus, bus.value_or(BusId{}), port.port->number, repeats[{bus, port.port->number}]++);
  }
  return places;
}

// PEs with no GPU may leave a machine's rails idle, so there every port that could be one counts.
bool serves_as_rail(const JobHost& host, std::size_t port) {
  return host.port(port).mapped || (!host.gpus.consumers.empty() && host.gpus.assignment.load[port] > 0) ||
         (!host.cpu_pes.consumers.empty() && host.cpu_pes.assignment.is_eligible(host.port(port)));
}

// The ports of one kind of machine.
class PortLayout {
 public:
  explicit PortLayout(const std::vector<PortPlace>& places) {
    for (const PortPlace& place : places) uses_[place];
  }

  bool covers(const std::vector<PortPlace>& places) const {
    return std::ranges::all_of(places, [&](const PortPlace& place) { return uses_.contains(place); });
  }

  std::size_t size() const { return uses_.size(); }

  std::ptrdiff_t rails() const {
    return std::ranges::count_if(uses_, [](const auto& entry) { return entry.second.is_rail; });
  }

  void add(JobHost& host, const std::vector<PortPlace>& places) {
    for (std::size_t port = 0; port < places.size(); ++port) {
      Use& use = uses_.at(places[port]);
      const std::optional<Unusable> unusable = host.port(port).unusable;
      use.is_rail |= serves_as_rail(host, port);
      use.is_faulty |= unusable >= Unusable::cannot_open && unusable <= Unusable::no_gid;
      use.ports.push_back(&host.wiring.ports[port]);
    }
  }

  // A faulty port is taken for an uncabled spare, unless other kinds of machine have more rails.
  void number(std::ptrdiff_t most_rails) {
    std::ptrdiff_t missing = most_rails - rails();
    int next = 0;
    for (const auto& [place, use] : uses_) {
      if (!use.is_rail && (!use.is_faulty || missing-- <= 0)) continue;
      for (PortWiring* port : use.ports) port->rail_number = next;
      ++next;
    }
  }

 private:
  struct Use {
    bool is_rail = false;
    bool is_faulty = false;
    std::vector<PortWiring*> ports;
  };

  std::map<PortPlace, Use> uses_;
};

}  // namespace

void number_rails(std::span<JobHost* const> hosts) {
  const auto most_ports_first = [](const std::vector<PortPlace>& a, const std::vector<PortPlace>& b) {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  };
  std::map<std::vector<PortPlace>, std::vector<JobHost*>, decltype(most_ports_first)> alike;
  for (JobHost* host : hosts) alike[places_of(*host)].push_back(host);

  std::vector<PortLayout> layouts;
  for (const auto& [places, members] : alike) {
    std::size_t i = 0;
    while (i < layouts.size() && layouts[i].size() > places.size() && !layouts[i].covers(places)) ++i;
    const bool is_covered = i < layouts.size() && layouts[i].size() > places.size();
    PortLayout& layout = is_covered ? layouts[i] : layouts.emplace_back(places);
    for (JobHost* host : members) layout.add(*host, places);
  }
  std::ptrdiff_t most_rails = 0;
  for (const PortLayout& layout : layouts) most_rails = std::max(most_rails, layout.rails());
  for (PortLayout& layout : layouts) layout.number(most_rails);
}

}  // namespace railyard
