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

struct Fabric {
  Kind kind;
  std::string provider;

  auto operator<=>(const Fabric&) const = default;
};

// Two ports of a fabric can talk if they have a segment in common.
struct Segment {
  GidType type;
  AddressClass family;
  GidAddress subnet;

  auto operator<=>(const Segment&) const = default;
};

bool is_on(const NetPort& port, const Fabric& fabric) {
  if (port.unfit || (port.nic->api == NicApi::fabric) != (fabric.kind == Kind::libfabric)) return false;
  if (fabric.kind == Kind::libfabric) return port.nic->provider == fabric.provider;
  const auto& gids = port.port->gids;
  if (!port.port->link && gids.empty()) return true;
  const bool infiniband = port.port->link ? port.port->link == LinkLayer::infiniband : gids[0].type == GidType::ib;
  return infiniband == (fabric.kind == Kind::infiniband);
}

// A port that lists no GIDs is taken to reach every other.
bool reaches_any(const NetPort& port) {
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

// What one fabric offers some machines.
class Offer {
 public:
  Offer(const Fabric& fabric, std::span<PortTable* const> machines, const Settings& settings)
      : fabric_(fabric), settings_(&settings), alone_(machines.size() == 1) {
    for (const PortTable* machine : machines) count(*machine);
    if (fabric_.kind == Kind::infiniband) drop_minor_subnets(machines);
    for (const PortTable* machine : machines) {
      joined_ += static_cast<int>(joins(*machine));
      for (const NetPort& port : machine->ports) {
        if (!carries(port)) continue;
        gbs_ += port.gbs;
        mapped_ += static_cast<int>(port.mapped);
      }
    }
  }

  bool carries(const NetPort& port) const {
    if (!is_on(port, fabric_)) return false;
    if (reaches_any(port)) return alone_ || all_.machines > 1;
    bool reaches = false;
    for_each_segment(port, fabric_.kind, *settings_, [&](const Segment& segment) {
      const Tally& tally = segments_.at(segment);
      reaches |= !tally.minor && (alone_ || tally.machines > 1 || unlisted_.machines > 0);
    });
    return reaches;
  }

  bool joins(const PortTable& machine) const {
    return std::ranges::any_of(machine.ports, [&](const NetPort& port) { return carries(port); });
  }

  int joined() const { return joined_; }

  // Link-local addresses are the last resort: they must bring more than twice the bandwidth.
  auto merit() const { return std::tuple(joined_, mapped_, fabric_.kind == Kind::roce_link_local ? gbs_ / 2 : gbs_); }

 private:
  struct Tally {
    int machines = 0;
    bool minor = false;
    const PortTable* last = nullptr;

    void add(const PortTable& machine) { machines += static_cast<int>(std::exchange(last, &machine) != &machine); }
  };

  void count(const PortTable& machine) {
    for (const NetPort& port : machine.ports) {
      if (!is_on(port, fabric_)) continue;
      all_.add(machine);
      if (reaches_any(port)) unlisted_.add(machine);
      for_each_segment(port, fabric_.kind, *settings_,
                       [&](const Segment& segment) { segments_[segment].add(machine); });
    }
  }

  std::map<Segment, double> gbs_by_segment(const PortTable& machine) const {
    std::map<Segment, double> gbs;
    for (const NetPort& port : machine.ports) {
      if (!is_on(port, fabric_)) continue;
      std::set<Segment> own;
      for_each_segment(port, fabric_.kind, *settings_, [&](const Segment& segment) { own.insert(segment); });
      for (const Segment& segment : own) gbs[segment] += port.gbs;
    }
    return gbs;
  }

  // InfiniBand subnets of about one size are the planes of one fabric. A smaller one beside them serves storage.
  // It must be smaller on every machine that has it, or one sick port would take a plane from all the others.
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

  Fabric fabric_;
  const Settings* settings_;
  bool alone_;
  Tally all_;
  Tally unlisted_;
  std::map<Segment, Tally> segments_;
  int joined_ = 0;
  int mapped_ = 0;
  double gbs_ = 0;
};

Offer best_offer(std::span<PortTable* const> machines, const Settings& settings) {
  std::set<Fabric> others{{Kind::roce}, {Kind::roce_link_local}};
  for (const PortTable* machine : machines) {
    for (const NetPort& port : machine->ports) {
      if (port.nic->api == NicApi::fabric) others.insert({Kind::libfabric, port.nic->provider});
    }
  }
  Offer best({Kind::infiniband}, machines, settings);
  for (const Fabric& fabric : others) {
    Offer offer(fabric, machines, settings);
    if (offer.merit() > best.merit()) best = std::move(offer);
  }
  return best;
}

void keep_to(const Offer& offer, PortTable& machine) {
  for (NetPort& port : machine.ports) {
    if (!port.unfit && !port.mapped && !offer.carries(port)) port.unfit = Unfit::other_fabric;
  }
}

}  // namespace

void choose_fabric(std::span<PortTable* const> machines, const Settings& settings) {
  std::vector<PortTable*> left(machines.begin(), machines.end());
  while (left.size() > 1) {
    const Offer offer = best_offer(left, settings);
    if (offer.joined() < 2) break;
    std::vector<PortTable*> outside;
    for (PortTable* machine : left) {
      if (offer.joins(*machine)) {
        keep_to(offer, *machine);
      } else {
        outside.push_back(machine);
      }
    }
    left = std::move(outside);
  }
  for (PortTable*& machine : left) keep_to(best_offer({&machine, 1}, settings), *machine);
}

}  // namespace railyard
