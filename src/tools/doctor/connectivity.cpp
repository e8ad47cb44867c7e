#include "tools/doctor/connectivity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "plan/routes/gids.hpp"
#include "tools/doctor/checks.hpp"

namespace railyard::doctor {
namespace {

RailEnd end_of(const NetPort& port, const Gid* gid) {
  return {port_name(port), port.nic->name, port.port->number, gid != nullptr ? gid->index : 0, port.port->mtu};
}

Probe probe_of(const NetPort& from, const NetPort& to, const Settings& settings) {
  const GidPair pair = pair_gids(*from.port, *to.port, settings).value_or(GidPair{});
  Probe probe{end_of(from, pair.gid), end_of(to, pair.peer_gid), pair.crosses_subnets};
  if (pair.gid != nullptr && pair.peer_gid != nullptr) return probe;
  const Gid* own = preferred_gid(*from.port, settings);
  const Gid* other = preferred_gid(*to.port, settings);
  probe.outcome = Outcome::no_gid;
  probe.why =
      own != nullptr && other != nullptr ? gid_mismatch(*own, *other, settings.cross_rail) : "a port has no GID";
  return probe;
}

bool has_failed(const Probe& probe) { return probe.outcome == Outcome::failed || probe.outcome == Outcome::no_gid; }

Finding unreachable(std::string message, const Probe& probe) {
  return {"rail-unreachable", fmt::format("{}: {}", message, probe.why),
          "check their cables, VLANs, addresses and routes, and the MTU of the switches between them"};
}

/// Reports and returns the rails of one machine (`end`) that reach no rail of the other.
std::set<std::string> find_cut_off(const MachinePair& machine_pair, RailEnd Probe::* end, Check& check) {
  std::map<std::string, const Probe*> cut_off;
  for (const Probe& probe : machine_pair.probes) cut_off.emplace((probe.*end).name, &probe);
  for (const Probe& probe : machine_pair.probes) {
    if (!has_failed(probe)) cut_off.erase((probe.*end).name);
  }
  const bool is_first = end == &Probe::from;
  std::set<std::string> names;
  for (const auto& [name, probe] : cut_off) {
    names.insert(name);
    check.add(
        unreachable(fmt::format("{} on {} reaches no rail of {}", name, is_first ? machine_pair.from : machine_pair.to,
                                is_first ? machine_pair.to : machine_pair.from),
                    *probe));
  }
  return names;
}

bool is_on_one_rail(const Probe& probe) { return probe.from.number == probe.to.number; }

/// As with a /31 on each port: only like rails reach each other, and those across subnets.
bool routes_within_rails_only(const MachinePair& machine_pair) {
  return std::ranges::all_of(machine_pair.probes, [](const Probe& probe) {
    return probe.outcome != Outcome::reached || (is_on_one_rail(probe) && probe.crosses_subnets);
  });
}

void check_machine_pair(const MachinePair& machine_pair, const Settings& settings, Check& check) {
  const std::set<std::string> here = find_cut_off(machine_pair, &Probe::from, check);
  const std::set<std::string> there = find_cut_off(machine_pair, &Probe::to, check);
  const char* const remedy = routes_within_rails_only(machine_pair) ? "run `export RAILYARD_ISOLATED_RAILS=1`"
                                                                    : "run `export RAILYARD_CROSS_RAIL=0`";
  for (const Probe& probe : machine_pair.probes) {
    if (probe.outcome == Outcome::reached && probe.from.mtu != probe.to.mtu && probe.from.mtu && probe.to.mtu) {
      const bool is_own = probe.from.mtu < probe.to.mtu;
      const RailEnd& small = is_own ? probe.from : probe.to;
      check.add({"mtu-mismatch",
                 fmt::format("{} on {} has an MTU of {}, below that of its peers", small.name,
                             is_own ? machine_pair.from : machine_pair.to, *small.mtu),
                 "give it their MTU; `railyard doctor --alone` on that machine says how"});
    }
    if (probe.outcome != Outcome::failed || here.contains(probe.from.name) || there.contains(probe.to.name)) continue;
    if (settings.isolated_rails && !is_on_one_rail(probe)) continue;
    if (!probe.crosses_subnets || settings.isolated_rails) {
      check.add(unreachable(
          fmt::format("{} on {} does not reach {} on {} {}", probe.from.name, machine_pair.from, probe.to.name,
                      machine_pair.to, probe.crosses_subnets ? "on its own rail" : "in its own subnet"),
          probe));
    } else if (settings.cross_rail) {
      check.add({"cross-rail", "the network does not route between some of the rails' subnets, which jobs try first",
                 remedy});
    }
  }
}

}  // namespace

Machine only_rails(const Machine& machine, const Settings& settings) {
  const Condition unknown;
  const CheckContext context(machine, unknown, settings, {});
  Machine result{.host = machine.host};
  for (const NetPort* rail : context.rails) {
    if (rail->nic->api != NicApi::verbs) continue;
    if (result.nics.empty() || result.nics.back().name != rail->nic->name)
      result.nics.push_back({.name = rail->nic->name});
    result.nics.back().ports.push_back(*rail->port);
  }
  return result;
}

std::vector<int> neighbours_of(int machine, int machines) {
  std::set<int> found;
  for (int step = 1; step <= kNeighbours && step < machines; ++step) {
    found.insert({(machine + step) % machines, (machine + machines - step) % machines});
  }
  return {found.begin(), found.end()};
}

std::string_view to_string(Outcome outcome) {
  switch (outcome) {
    case Outcome::no_gid: return "no-gid";
    case Outcome::failed: return "failed";
    case Outcome::reached: return "ok";
    case Outcome::untried: break;
  }
  return "untried";
}

std::vector<Probe> probes_between(const Machine& from, const Machine& to, const Settings& settings) {
  Settings routed = settings;
  routed.cross_rail = true;  // Probe across subnets too, to find out whether they are routed.
  const PortTable first = list_ports(from, routed);
  const PortTable second = list_ports(to, routed);
  std::vector<Probe> probes;
  for (std::size_t a = 0; a < first.ports.size(); ++a) {
    for (std::size_t b = 0; b < second.ports.size(); ++b) {
      Probe& probe = probes.emplace_back(probe_of(first.ports[a], second.ports[b], routed));
      probe.from.number = a;
      probe.to.number = b;
    }
  }
  return probes;
}

Check check_connectivity(const std::vector<MachinePair>& machine_pairs, const Settings& settings) {
  Check check{"reach"};
  std::map<Outcome, std::size_t> counts;
  std::size_t all = 0;
  for (const MachinePair& machine_pair : machine_pairs) {
    check_machine_pair(machine_pair, settings, check);
    for (const Probe& probe : machine_pair.probes) ++counts[probe.outcome];
    all += machine_pair.probes.size();
  }
  if (all == 0) {
    check.conclude(Status::skipped, "no two machines have verbs rails");
    return check;
  }
  const std::size_t untried = counts[Outcome::untried];
  check.conclude(untried == 0 ? Status::ok : Status::unknown,
                 fmt::format("a write crossed {} of {} of rails{}", counts[Outcome::reached], counted(all, "pair"),
                             untried == 0 ? "" : fmt::format("; RAILYARD_TIMEOUT left {} untried", untried)));
  return check;
}

}  // namespace railyard::doctor
