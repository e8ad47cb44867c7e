#include "plan/rails/network_choice.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "plan/rails/assignment.hpp"
#include "plan/routes/gids.hpp"

namespace railyard {
namespace {

enum class Kind { infiniband, roce, roce_link_local, libfabric };

struct NetworkId {
  Kind kind;
  std::string provider;

  auto operator<=>(const NetworkId&) const = default;
};

// Two ports of a network can talk if they have a segment in common. Routed RoCE v2 is one segment for each address
// family.
struct Segment {
  GidType type;
  AddressClass family;
  GidAddress subnet;

  auto operator<=>(const Segment&) const = default;
};

bool is_on(const NetPort& port, const NetworkId& network) {
  if (port.unusable || (port.nic->api == NicApi::fabric) != (network.kind == Kind::libfabric)) return false;
  if (network.kind == Kind::libfabric) return port.nic->provider == network.provider;
  const auto& gids = port.port->gids;
  if (!port.port->link && gids.empty()) return true;
  const bool infiniband = port.port->link ? port.port->link == LinkLayer::infiniband : gids[0].type == GidType::ib;
  return infiniband == (network.kind == Kind::infiniband);
}

// With no GIDs to compare, a port is assumed to reach every other port of its network.
bool reaches_all(const NetPort& port) {
  return port.nic->api == NicApi::fabric || std::ranges::none_of(port.port->gids, is_usable);
}

template <class Visit>
void for_each_segment(const NetPort& port, Kind kind, const Settings& settings, const Visit& visit) {
  for (const Gid& gid : port.port->gids) {
    const AddressClass family = gid.type == GidType::ib ? AddressClass::link_local : address_class(gid);
    if (!is_usable(gid) || (kind == Kind::roce && is_link_local(gid))) continue;
    const bool routed = gid.type == GidType::roce_v2 && settings.cross_rail;
    visit(Segment{gid.type, family, routed ? GidAddress{} : subnet_of(gid)});
  }
}

// One network as a candidate for some machines: how many of them it joins, and with how much bandwidth.
class NetworkOption {
 public:
  NetworkOption(const NetworkId& network, std::span<PortTable* const> machines, const Settings& settings)
      : network_(network), settings_(&settings), one_machine_(machines.size() == 1) {
    for (const PortTable* machine : machines) count(*machine);
    if (network_.kind == Kind::infiniband) drop_minor_subnets(machines);
    for (const PortTable* machine : machines) {
      joined_ += static_cast<int>(joins(*machine));
      for (const Card& card : machine->cards) add_bandwidth(*machine, card);
    }
  }

  bool carries(const NetPort& port) const {
    if (!is_on(port, network_)) return false;
    if (reaches_all(port)) return one_machine_ || all_.machines > 1;
    bool reaches = false;
    for_each_segment(port, network_.kind, *settings_, [&](const Segment& segment) {
      const Tally& tally = segments_.at(segment);
      reaches |= !tally.minor && (one_machine_ || tally.machines > 1 || without_gids_.machines > 0);
    });
    return reaches;
  }

  bool joins(const PortTable& machine) const {
    return std::ranges::any_of(machine.ports, [&](const NetPort& port) { return carries(port); });
  }

  int joined() const { return joined_; }

  // Higher is better. Link-local RoCE is the last resort, so its bandwidth counts half.
  auto score() const { return std::tuple(joined_, mapped_, network_.kind == Kind::roce_link_local ? gbs_ / 2 : gbs_); }

 private:
  struct Tally {
    int machines = 0;
    bool minor = false;
    const PortTable* last = nullptr;

    void add(const PortTable& machine) { machines += static_cast<int>(std::exchange(last, &machine) != &machine); }
  };

  // Each virtual function reports the speed of a wire that all of them share.
  void add_bandwidth(const PortTable& machine, const Card& card) {
    double physical = 0;
    double shared = 0;
    for (const std::size_t index : card.ports) {
      const NetPort& port = machine.ports[index];
      if (!carries(port)) continue;
      mapped_ += static_cast<int>(port.mapped);
      if (port.nic->virtual_function) {
        shared = std::max(shared, port.gbs);
      } else {
        physical += port.gbs;
      }
    }
    const double wires = std::max(physical, shared);
    gbs_ += std::min(wires, card.gbs.value_or(wires));
  }

  void count(const PortTable& machine) {
    for (const NetPort& port : machine.ports) {
      if (!is_on(port, network_)) continue;
      all_.add(machine);
      if (reaches_all(port)) without_gids_.add(machine);
      for_each_segment(port, network_.kind, *settings_,
                       [&](const Segment& segment) { segments_[segment].add(machine); });
    }
  }

  std::map<Segment, double> gbs_by_segment(const PortTable& machine) const {
    std::map<Segment, double> gbs;
    for (const NetPort& port : machine.ports) {
      if (!is_on(port, network_)) continue;
      std::set<Segment> own;
      for_each_segment(port, network_.kind, *settings_, [&](const Segment& segment) { own.insert(segment); });
      for (const Segment& segment : own) gbs[segment] += port.gbs;
    }
    return gbs;
  }

  // InfiniBand subnets of similar bandwidth are planes of one compute network; a clearly smaller one is assumed to
  // serve storage, and is dropped. It must be smaller on every machine that has it, or one degraded port would cost all
  // machines a plane.
  void drop_minor_subnets(std::span<PortTable* const> machines) {
    for (auto& [segment, tally] : segments_) tally.minor = true;
    for (const PortTable* machine : machines) {
      const std::map<Segment, double> own = gbs_by_segment(*machine);
      double widest = 0;
      for (const auto& [segment, gbs] : own) {
        if (segments_.at(segment).machines == all_.machines) widest = std::max(widest, gbs);
      }
      for (const auto& [segment, gbs] : own) segments_.at(segment).minor &= is_clear_gain(widest, gbs);
    }
  }

  NetworkId network_;
  const Settings* settings_;
  bool one_machine_;
  Tally all_;
  Tally without_gids_;
  std::map<Segment, Tally> segments_;
  int joined_ = 0;
  int mapped_ = 0;
  double gbs_ = 0;
};

NetworkOption best_network(std::span<PortTable* const> machines, const Settings& settings) {
  std::set<NetworkId> others{{Kind::roce}, {Kind::roce_link_local}};
  for (const PortTable* machine : machines) {
    for (const NetPort& port : machine->ports) {
      if (port.nic->api == NicApi::fabric) others.insert({Kind::libfabric, port.nic->provider});
    }
  }
  NetworkOption best({Kind::infiniband}, machines, settings);
  for (const NetworkId& network : others) {
    NetworkOption option(network, machines, settings);
    if (option.score() > best.score()) best = std::move(option);
  }
  return best;
}

void restrict_to(const NetworkOption& option, PortTable& machine) {
  for (NetPort& port : machine.ports) {
    if (!port.unusable && !port.mapped && !option.carries(port)) port.unusable = Unusable::other_network;
  }
}

}  // namespace

void choose_network(std::span<PortTable* const> machines, const Settings& settings) {
  std::vector<PortTable*> left(machines.begin(), machines.end());
  while (left.size() > 1) {
    const NetworkOption option = best_network(left, settings);
    if (option.joined() < 2) break;
    std::vector<PortTable*> outside;
    for (PortTable* machine : left) {
      if (option.joins(*machine)) {
        restrict_to(option, *machine);
      } else {
        outside.push_back(machine);
      }
    }
    left = std::move(outside);
  }
  for (PortTable*& machine : left) restrict_to(best_network({&machine, 1}, settings), *machine);
}

}  // namespace railyard
