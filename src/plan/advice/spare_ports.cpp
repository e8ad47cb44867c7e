#include "plan/advice/spare_ports.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "plan/advice/warnings.hpp"

namespace railyard {
namespace {

// The ports of one NIC chip. It may span several Cards, since virtual functions take further device numbers.
struct Chip {
  std::vector<std::size_t> ports;
  bool sriov = false;
  std::vector<const NetPort*> working;
};

// Only a root bus holds several devices, and a flat VM's is bus 0.
bool on_one_slot(const Nic& a, const Nic& b) {
  return a.bus && b.bus && a.bus->bus != 0 && a.bus->domain == b.bus->domain && a.bus->bus == b.bus->bus &&
         a.numa == b.numa && a.bridges == b.bridges && (!a.host_bridge || a.host_bridge->bus != a.bus->bus);
}

// Not every file marks virtual functions. There they show as functions past the second, at least half of them unusable.
bool has_virtual_functions(const Chip& chip, const PortTable& table) {
  const std::optional<BusId>& first = table.ports[chip.ports.front()].nic->bus;
  bool past_second = false;
  std::size_t unusable = 0;
  for (const std::size_t index : chip.ports) {
    const NetPort& port = table.ports[index];
    if (port.nic->virtual_function) return true;
    const std::optional<BusId>& bus = port.nic->bus;
    past_second |= first && bus && (bus->function > 1 || bus->device != first->device);
    unusable += static_cast<std::size_t>(port.unusable && port.unusable != Unusable::filtered);
  }
  return past_second && 2 * unusable >= chip.ports.size();
}

std::vector<Chip> list_chips(const PortTable& table) {
  std::vector<Chip> chips;
  std::map<std::tuple<std::string_view, std::optional<int>, std::vector<BusId>>, std::size_t> by_guid;
  std::size_t chip = 0;
  const Nic* before = nullptr;
  for (const Card& card : table.cards) {
    const Nic& nic = *table.ports[card.ports.front()].nic;
    if (before == nullptr || !on_one_slot(*before, nic)) chip = chips.size();
    if (!nic.guid.empty()) chip = by_guid.try_emplace({nic.guid, nic.numa, nic.bridges}, chip).first->second;
    if (chip == chips.size()) chips.emplace_back();
    chips[chip].ports.insert(chips[chip].ports.end(), card.ports.begin(), card.ports.end());
    before = &nic;
  }
  for (Chip& each : chips) {
    each.sriov = has_virtual_functions(each, table);
    for (const std::size_t index : each.ports) {
      const std::optional<Unusable> reason = table.ports[index].unusable;
      // A virtual function that nobody has taken has only link-local GIDs, which puts it on another network.
      const bool idle = reason && (is_fault(*reason) || (each.sriov && reason == Unusable::other_network));
      if (!idle) each.working.push_back(&table.ports[index]);
    }
  }
  return chips;
}

// Many files name no model, so the speed must agree too: that of the wire, or of PCIe if a chip has no wire up.
bool are_like_chips(const Chip& a, const Chip& b, const JobHost& host) {
  const Nic& first = *host.port(a.ports.front()).nic;
  const Nic& second = *host.port(b.ports.front()).nic;
  if (a.ports.size() != b.ports.size() || first.model != second.model) return false;
  if (a.working.empty() || b.working.empty()) return first.pcie == second.pcie;
  const auto wire = [](const NetPort* port) { return port->port->gbps; };
  return wire(std::ranges::max(a.working, {}, wire)) == wire(std::ranges::max(b.working, {}, wire));
}

// Whether some GPU or PE uses this rail only because a port nearer to it is faulty.
bool replaces_faulty_port(const JobPe& pe, std::size_t rail) {
  const auto& [consumers, assignment] = pe.consumer_set();
  const std::vector<NetPort>& ports = pe.host->table.ports;
  for (std::size_t consumer = 0; consumer < consumers.size(); ++consumer) {
    if (std::ranges::count(assignment.rails[consumer], rail) == 0) continue;
    const std::vector<Locality>& locality = consumers[consumer].locality;
    for (std::size_t port = 0; port < ports.size(); ++port) {
      if (ports[port].unusable && is_fault(*ports[port].unusable) && locality[port].tier < locality[rail].tier)
        return true;
    }
  }
  return false;
}

// At least half of the GPUs must have more, so that one with a storage NIC as well does not make the others short.
bool has_fewer_rails(const JobPe& pe) {
  const auto& groups = pe.assignment().rails;
  const auto larger = std::ranges::count_if(groups, [&](const auto& group) { return group.size() > pe.rails.size(); });
  return pe.gpu && 2 * larger >= std::ssize(groups);
}

bool is_short_of_ports(const JobPe& pe) {
  return has_fewer_rails(pe) || (pe.gpu && gets_less_by_sharing(pe) && !replaces_faulty_port(pe, pe.rails.front()));
}

bool is_nearer_than_rail(const JobPe& pe, std::size_t port) {
  return pe.consumer().locality[port].tier < pe.consumer().locality[pe.rails.front()].tier;
}

// For a port on a chip that says nothing about it. One that is down reports no real speed, so it counts wherever the PE
// shares its rail, unless a nearer fault explains the sharing.
bool would_improve_rails(const JobPe& pe, std::size_t port) {
  if (is_nearer_than_rail(pe, port)) return true;
  const NetPort& faulty = pe.host->port(port);
  const bool is_as_fast = faulty.gbs >= pe.host->port(pe.rails.front()).gbs;
  if (pe.assignment().load[pe.rails.front()] == 1) return is_as_fast;
  if (faulty.unusable != Unusable::down || !pe.gpu) return true;
  return (is_as_fast && faulty.port->gbps) || !replaces_faulty_port(pe, pe.rails.front());
}

// Where no function of a chip works, one speaks for all: the one whose interface this process sees, if any. If there is
// none, the chip is other containers', and matters only to a PE that is worse off without it.
bool is_missing_function(const JobPe& pe, const Chip& chip, std::size_t port) {
  const auto own =
      std::ranges::find_if(chip.ports, [&](std::size_t i) { return !pe.host->port(i).port->gids.empty(); });
  if (own != chip.ports.end()) return port == *own && would_improve_rails(pe, port);
  return port == chip.ports.front() && (is_nearer_than_rail(pe, port) || is_short_of_ports(pe));
}

// Like chips are cabled alike. So a port is lost if at least half of the like chips have more ports up, and one of
// those has a rail in its place. Fewer may just have a storage network as well.
bool is_lost_port(const JobPe& pe, const std::vector<Chip>& chips, const Chip& chip, std::size_t port) {
  const auto is_rail = [&](std::size_t other) { return pe.assignment().load[other] > 0; };
  const auto place = std::ranges::find(chip.ports, port) - chip.ports.begin();
  std::size_t like = 1;  // itself
  std::size_t with_more = 0;
  bool is_rail_elsewhere = false;
  for (const Chip& other : chips) {
    if (&other == &chip || std::ranges::none_of(other.ports, is_rail) || !are_like_chips(chip, other, *pe.host))
      continue;
    ++like;
    if (other.working.size() <= chip.working.size()) continue;
    ++with_more;
    is_rail_elsewhere |= is_rail(other.ports[place]);
  }
  if (like > 1) {
    return is_rail_elsewhere && 2 * with_more >= like &&
           (!chip.working.empty() || has_fewer_rails(pe) || would_improve_rails(pe, port));
  }
  const auto has_same_link = [&](const NetPort* other) { return other->port->link == pe.host->port(port).port->link; };
  if (std::ranges::none_of(chip.working, has_same_link)) return would_improve_rails(pe, port);
  return !chip.sriov && std::ranges::any_of(chip.ports, is_rail) && is_short_of_ports(pe);
}

bool is_in_reach(const JobPe& pe, std::size_t port) {
  const bool is_like_rail = pe.consumer().locality[port].tier == pe.consumer().locality[pe.rails.front()].tier &&
                            pe.host->port(port).port->link == pe.host->port(pe.rails.front()).port->link;
  return is_like_rail || is_nearer_than_rail(pe, port);
}

bool would_be_rail(const JobPe& pe, const std::vector<Chip>& chips, const Chip& chip, std::size_t port) {
  const Unusable reason = *pe.host->port(port).unusable;
  if (chip.sriov && chip.working.empty()) return is_missing_function(pe, chip, port);
  // A container gets neither the device file nor the interface of another's function.
  if (chip.sriov && (reason == Unusable::cannot_open || reason == Unusable::no_gid)) return false;
  const bool has_no_link = reason == Unusable::down || reason == Unusable::no_speed;
  return chip.sriov || has_no_link ? is_lost_port(pe, chips, chip, port) : would_improve_rails(pe, port);
}

}  // namespace

std::vector<std::size_t> missed_ports(const JobPe& pe) {
  const auto is_suspect = [&](std::size_t port) { return pe.host->port(port).unusable && is_in_reach(pe, port); };
  std::vector<std::size_t> missed;
  bool any = false;
  for (std::size_t port = 0; port < pe.host->table.ports.size() && !any; ++port) any = is_suspect(port);
  if (!any) return missed;
  const std::vector<Chip> chips = list_chips(pe.host->table);
  for (const Chip& chip : chips) {
    for (const std::size_t port : chip.ports) {
      if (is_suspect(port) && would_be_rail(pe, chips, chip, port)) missed.push_back(port);
    }
  }
  return missed;
}

std::vector<bool> sriov_ports(const PortTable& table) {
  std::vector<bool> sriov(table.ports.size());
  for (const Chip& chip : list_chips(table)) {
    for (const std::size_t port : chip.ports) sriov[port] = chip.sriov;
  }
  return sriov;
}

}  // namespace railyard
