#include "tools/doctor/reach.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "plan/routes/gids.hpp"
#include "tools/doctor/patient.hpp"

namespace railyard::doctor {
namespace {

RailEnd end_of(const NetPort& port, const Gid* gid) {
  return {port_name(port), port.nic->name, port.port->number, gid != nullptr ? gid->index : 0, port.port->mtu};
}

Trial trial_of(const NetPort& from, const NetPort& to, const Settings& settings) {
  const GidPair pair = pair_gids(*from.port, *to.port, settings).value_or(GidPair{});
  Trial trial{end_of(from, pair.gid), end_of(to, pair.peer_gid), pair.crosses_subnets};
  if (pair.gid != nullptr && pair.peer_gid != nullptr) return trial;
  const Gid* own = preferred_gid(*from.port, settings);
  const Gid* other = preferred_gid(*to.port, settings);
  trial.outcome = Outcome::no_gid;
  trial.why =
      own != nullptr && other != nullptr ? gid_mismatch(*own, *other, settings.cross_rail) : "a port has no GID";
  return trial;
}

bool has_failed(const Trial& trial) { return trial.outcome == Outcome::failed || trial.outcome == Outcome::no_gid; }

Finding unreachable(std::string message, const Trial& trial) {
  return {"rail-unreachable", fmt::format("{}: {}", message, trial.why),
          "check their cables, VLANs, addresses and routes, and the MTU of the switches between them"};
}

/// Returns the rails at one end of the trials that reach nothing at the other.
std::set<std::string> find_cut_off(const Crossing& crossing, RailEnd Trial::* end, Check& check) {
  std::map<std::string, const Trial*> cut_off;
  for (const Trial& trial : crossing.trials) cut_off.emplace((trial.*end).name, &trial);
  for (const Trial& trial : crossing.trials) {
    if (!has_failed(trial)) cut_off.erase((trial.*end).name);
  }
  const bool is_first = end == &Trial::from;
  std::set<std::string> names;
  for (const auto& [name, trial] : cut_off) {
    names.insert(name);
    check.add(unreachable(fmt::format("{} on {} reaches no rail of {}", name, is_first ? crossing.from : crossing.to,
                                      is_first ? crossing.to : crossing.from),
                          *trial));
  }
  return names;
}

void judge_crossing(const Crossing& crossing, const Settings& settings, Check& check) {
  const std::set<std::string> here = find_cut_off(crossing, &Trial::from, check);
  const std::set<std::string> there = find_cut_off(crossing, &Trial::to, check);
  for (const Trial& trial : crossing.trials) {
    if (trial.outcome == Outcome::reached && trial.from.mtu != trial.to.mtu && trial.from.mtu && trial.to.mtu) {
      const bool is_own = trial.from.mtu < trial.to.mtu;
      const RailEnd& small = is_own ? trial.from : trial.to;
      check.add({"mtu-mismatch",
                 fmt::format("{} on {} has an MTU of {}, below that of its peers", small.name,
                             is_own ? crossing.from : crossing.to, *small.mtu),
                 "give it their MTU; `railyard doctor --alone` on that machine says how"});
    }
    if (trial.outcome != Outcome::failed || here.contains(trial.from.name) || there.contains(trial.to.name)) continue;
    if (!trial.crosses_subnets) {
      check.add(unreachable(fmt::format("{} on {} does not reach {} on {} in its own subnet", trial.from.name,
                                        crossing.from, trial.to.name, crossing.to),
                            trial));
    } else if (settings.cross_rail) {
      check.add({"cross-rail", "the fabric does not route between some of the rails' subnets, which jobs try first",
                 "run `export RAILYARD_CROSS_RAIL=0`"});
    }
  }
}

}  // namespace

Machine only_rails(const Machine& machine, const Settings& settings) {
  const Condition unknown;
  const Patient patient(machine, unknown, settings);
  Machine result{.host = machine.host};
  for (const NetPort* rail : patient.rails) {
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

std::vector<Trial> trials_between(const Machine& from, const Machine& to, const Settings& settings) {
  Settings routed = settings;
  routed.cross_rail = true;  // The trials are what shows whether that holds.
  const PortTable first = list_ports(from, routed);
  const PortTable second = list_ports(to, routed);
  std::vector<Trial> trials;
  for (const NetPort& a : first.ports) {
    for (const NetPort& b : second.ports) trials.push_back(trial_of(a, b, routed));
  }
  return trials;
}

Check judge_reach(const std::vector<Crossing>& crossings, const Settings& settings) {
  Check check{"reach"};
  std::map<Outcome, std::size_t> counts;
  std::size_t all = 0;
  for (const Crossing& crossing : crossings) {
    judge_crossing(crossing, settings, check);
    for (const Trial& trial : crossing.trials) ++counts[trial.outcome];
    all += crossing.trials.size();
  }
  if (all == 0) {
    check.conclude(Status::skipped, "no two machines have rails of verbs");
    return check;
  }
  const std::size_t untried = counts[Outcome::untried];
  check.conclude(untried == 0 ? Status::ok : Status::unknown,
                 fmt::format("a write crossed {} of {} of rails{}", counts[Outcome::reached], counted(all, "pair"),
                             untried == 0 ? "" : fmt::format("; RAILYARD_TIMEOUT left {} untried", untried)));
  return check;
}

}  // namespace railyard::doctor
