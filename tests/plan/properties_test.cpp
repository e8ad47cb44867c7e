#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <algorithm>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include "plan/builder.hpp"
#include "plan/job.hpp"
#include "tools/report/plan/plan_report.hpp"
#include "topology/formats/machine_file.hpp"
#include "topology/formats/snapshot.hpp"

namespace railyard::test {
namespace {

// The cases are the same on every run.
template <class Property>
void check(int cases, Property property) {
  rc::detail::TestListenerAdapter quiet;
  const std::unordered_map<std::string, rc::detail::Reproduce> no_replays;
  const rc::detail::TestParams params{.seed = 2025, .maxSuccess = cases};
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), params, quiet, no_replays);
  if (result.template is<rc::detail::SuccessResult>()) return;
  std::ostringstream text;
  rc::detail::printResultMessage(result, text);
  ADD_FAILURE() << text.str();
}

int up_to(int most) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, most + 1)); }

template <class Value>
Value one_of(std::initializer_list<Value> values) {
  return values.begin()[up_to(static_cast<int>(values.size()) - 1)];
}

struct Shape {
  int most_gpus = 5;
  int most_nics = 4;
  bool mixed_speeds = true;
  bool dual_ports = true;
};

// Devices fall on two NUMA nodes, straight under the CPU or under one or two switches.
Machine random_machine(const Shape& shape) {
  const std::vector<std::vector<int>> spots{{}, {}, {0xe0}, {0xe0}, {0xe0, 0xe1}, {0xe2}};
  Machine box = machine(2, one_of({"amd", "intel"}));
  int gpus = 1 + up_to(shape.most_gpus - 1);
  int nics = 1 + up_to(shape.most_nics - 1);
  for (int bus = 1; gpus + nics > 0; ++bus) {
    const int numa = up_to(1);
    std::vector<int> switches = spots[up_to(5)];
    for (int& bridge : switches) bridge += 8 * numa;
    if (up_to(gpus + nics - 1) < gpus) {
      --gpus;
      add_gpu(box, bus, numa, switches);
      continue;
    }
    --nics;
    const auto speed = [&] { return shape.mixed_speeds ? one_of({25.0, 100.0, 200.0, 400.0}) : 200; };
    Nic& nic = add_nic(box, fmt::format("nic{}", bus), bus, numa, switches, speed());
    if (!shape.dual_ports || up_to(2) > 0) continue;
    nic.ports.push_back({.number = 2, .link = LinkLayer::infiniband, .gbps = speed()});
    nic.pcie = PcieLink{one_of({16.0, 32.0}), 16};
  }
  return box;
}

// With links between GPUs, ports that are down, and GID tables that do not always fit each other.
Machine random_host(int number) {
  Machine box = random_machine({});
  box.host = fmt::format("host{}", number);
  for (int a = 0; a < std::ssize(box.gpus); ++a) {
    for (int b = 0; b < a; ++b) {
      if (up_to(2) == 0) link(box, a, b, 1 + up_to(1));
    }
  }
  for (Nic& nic : box.nics) {
    nic.name += box.host;
    std::vector<std::string> addresses{fmt::format("fe80::{}", number)};
    if (up_to(3) > 0) addresses.push_back(fmt::format("198.18.{}.{}/24", up_to(2), number));
    if (up_to(2) == 0) addresses.push_back(fmt::format("2001:db8:{}::{}/64", up_to(1), number));
    if (up_to(5) > 0) roce(nic, addresses).active = up_to(7) > 0;
  }
  return box;
}

Environment random_settings() {
  return {{"CROSS_RAIL", one_of({"0", "1"})},
          {"ISOLATED_RAILS", one_of({"0", "0", "1"})},
          {"PXN_DISABLE", one_of({"0", "1"})},
          {"NET_DISABLE_INTRA", one_of({"0", "1"})}};
}

std::string json_of(const std::vector<Machine>& machines, const Environment& settings) {
  const Plan plan = plan_of(machines, settings);
  std::ostringstream out;
  write_plan_json(out, plan, std::nullopt, plan.warnings());
  return out.str();
}

// An oracle that shares nothing with the planner: it tries every way to hand out the ports.
class BruteForce {
 public:
  struct Offer {
    const Nic* nic;
    double gbps;
    double link_gbps;
  };

  // The sorted shares, then the hops in all, negated: more is better.
  using Score = std::pair<std::vector<long>, int>;

  BruteForce(const Machine& box, double slowest_gbps) : box_(box) {
    for (const Nic& nic : box.nics) {
      const double link = nic.pcie ? nic.pcie->gts * 12 : 1e6;
      for (const Port& port : nic.ports) ports.push_back({&nic, std::min(*port.gbps, link), link});
    }
    for (const Gpu& gpu : box.gpus) {
      std::map<int, std::vector<std::size_t>> by_tier;
      for (std::size_t p = 0; p < ports.size(); ++p) {
        const Nic& nic = *ports[p].nic;
        if (ports[p].gbps >= slowest_gbps)
          by_tier[shared(gpu, nic) > 0 ? 0 : gpu.numa == nic.numa ? 1 : 2].push_back(p);
      }
      near.push_back(by_tier.begin()->second);
    }
  }

  Score score(const std::vector<std::size_t>& port_of_gpu) const {
    Score score;
    for (std::size_t g = 0; g < port_of_gpu.size(); ++g) {
      const Gpu& gpu = box_.gpus[g];
      const Nic& nic = *ports[port_of_gpu[g]].nic;
      score.first.push_back(std::lround(1000 * share(port_of_gpu, g)));
      score.second -= static_cast<int>(gpu.bridges.size() + nic.bridges.size()) - 2 * shared(gpu, nic) +
                      (gpu.numa == nic.numa ? 0 : 1);
    }
    std::ranges::sort(score.first);
    return score;
  }

  Score best() const {
    Score best;
    each_choice(near, [&](const auto& choice) { best = std::max(best, score(choice)); });
    return best;
  }

  // Calls `visit` with one element of each list, in every combination.
  static void each_choice(const std::vector<std::vector<std::size_t>>& lists,
                          const std::function<void(const std::vector<std::size_t>&)>& visit,
                          std::vector<std::size_t> chosen = {}) {
    if (chosen.size() == lists.size()) return visit(chosen);
    chosen.emplace_back();
    for (const std::size_t element : lists[chosen.size() - 1]) {
      chosen.back() = element;
      each_choice(lists, visit, chosen);
    }
  }

  std::vector<Offer> ports;
  std::vector<std::vector<std::size_t>> near;

 private:
  static int shared(const Gpu& gpu, const Nic& nic) {
    return static_cast<int>(std::ranges::mismatch(gpu.bridges, nic.bridges).in1 - gpu.bridges.begin());
  }

  // The consumers of a NIC's other port get their share of its line rate or of the PCIe link, whichever is less.
  double share(const std::vector<std::size_t>& port_of_gpu, std::size_t gpu) const {
    const Offer& own = ports[port_of_gpu[gpu]];
    const auto here = static_cast<double>(std::ranges::count(port_of_gpu, port_of_gpu[gpu]));
    double there = 0;
    double other_wire = 0;
    for (const std::size_t port : port_of_gpu) {
      if (port == port_of_gpu[gpu] || ports[port].nic != own.nic) continue;
      ++there;
      other_wire = ports[port].gbps;
    }
    const double left = own.link_gbps - std::min(other_wire, own.link_gbps * there / (here + there));
    return std::min(own.gbps, left) / here;
  }

  const Machine& box_;
};

TEST(Property, MainRailsEqualBruteForceInEverySpeedClass) {
  check(400, [] {
    const bool dual_ports = up_to(1) == 1;
    const Machine box = random_machine({.most_nics = dual_ports ? 3 : 4, .dual_ports = dual_ports});
    const Plan plan = plan_of({box});
    const JobHost& host = plan.job().hosts[0];
    const double slowest = host.port(up_to(static_cast<int>(host.table.ports.size()) - 1)).gbs;
    std::vector<std::size_t> chosen;
    for (const auto& rails : assign_class(host.gpus.consumers, host.table, slowest).rails)
      chosen.push_back(rails.at(0));

    const BruteForce oracle(box, slowest * 8);
    for (std::size_t gpu = 0; gpu < chosen.size(); ++gpu)
      RC_ASSERT(std::ranges::count(oracle.near[gpu], chosen[gpu]) == 1);
    const BruteForce::Score best = oracle.best();
    RC_ASSERT(oracle.score(chosen).first == best.first);
    // An even split of rail groups, and spreading over NICs, both rank above hops.
    const auto& rails = assign_class(host.gpus.consumers, host.table, slowest).rails;
    const bool has_groups = std::ranges::any_of(rails, [](const auto& group) { return group.size() > 1; });
    if (!has_groups && !dual_ports) RC_ASSERT(oracle.score(chosen).second == best.second);
  });
}

TEST(Property, RailGroupsAreAsEvenAsBruteForceMakesThem) {
  check(200, [] {
    const Machine box = random_machine({.most_gpus = 3, .most_nics = 7, .mixed_speeds = false, .dual_ports = false});
    const BruteForce oracle(box, 0);
    std::vector<std::vector<std::size_t>> takers(oracle.ports.size());
    for (std::size_t gpu = 0; gpu < box.gpus.size(); ++gpu) {
      for (const std::size_t port : oracle.near[gpu]) takers[port].push_back(gpu);
    }
    std::erase(takers, std::vector<std::size_t>{});
    std::vector<std::size_t> best;
    BruteForce::each_choice(takers, [&](const auto& gpu_of_port) {
      std::vector<std::size_t> sizes(box.gpus.size());
      for (const std::size_t gpu : gpu_of_port) ++sizes[gpu];
      std::ranges::sort(sizes);
      best = std::max(best, sizes);
    });

    const Plan plan = plan_of({box});
    std::vector<std::size_t> sizes;
    std::set<std::size_t> used;
    for (const JobPe& pe : plan.job().pes) {
      sizes.push_back(pe.rails.size());
      used.insert(pe.rails.begin(), pe.rails.end());
    }
    std::ranges::sort(sizes);
    RC_ASSERT(used.size() == takers.size());
    if (best.front() > 0) RC_ASSERT(sizes == best);  // Otherwise some GPUs must share.
  });
}

TEST(Property, OrderAndNamesChangeNothing) {
  check(60, [] {
    const std::vector<Machine> boxes{random_host(1), random_host(2)};
    const Environment settings = random_settings();
    std::mt19937 random(up_to(1000));
    std::vector<Machine> shuffled = boxes;
    std::vector<Machine> reread;
    std::map<std::string, std::string> old_names;
    for (Machine& box : shuffled) {
      std::ranges::shuffle(box.gpus, random);
      std::ranges::shuffle(box.nics, random);
      for (Gpu& gpu : box.gpus) std::ranges::shuffle(gpu.links, random);
      for (Nic& nic : box.nics) {
        const std::string alias = fmt::format("<{:02}>", old_names.size());
        old_names[alias] = std::exchange(nic.name, alias);
        std::ranges::shuffle(nic.ports, random);
        for (Port& port : nic.ports) std::ranges::shuffle(port.gids, random);
      }
      reread.push_back(read_machine(write_snapshot(box), "shuffled"));
    }
    for (const auto& variant : {shuffled, reread}) {
      std::string json = json_of(variant, settings);
      for (std::size_t at = 0; (at = json.find('<', at)) != std::string::npos;)
        json.replace(at, 4, old_names.at(json.substr(at, 4)));
      RC_ASSERT(json == json_of(boxes, settings));
    }
  });
}

TEST(Property, BothEndsOfARouteAgree) {
  check(100, [] {
    const Plan plan = plan_of({random_host(1), random_host(2), random_host(3)}, random_settings());
    for (int a = 0; a < plan.pe_count(); ++a) {
      for (int b = 0; b <= a; ++b) {
        RC_ASSERT(plan.route(a, b).via == plan.route(b, a).via && plan.route(a, b).path == plan.route(b, a).path);
        RC_ASSERT(plan.has_p2p_atomics(a, b) == plan.has_p2p_atomics(b, a));
        const std::vector<Candidate> out = plan.network_route(a, b).candidates;
        const std::vector<Candidate> back = plan.network_route(b, a).candidates;
        RC_ASSERT(out.size() == back.size());
        for (std::size_t i = 0; i < out.size(); ++i) {
          std::vector<RailPair> mirrored;
          for (const RailPair& p : back[i].rails)
            mirrored.push_back({p.peer_nic, p.peer_port, p.peer_gid_index, p.nic, p.port, p.gid_index});
          RC_ASSERT(out[i].via == back[i].via && out[i].rails == mirrored);
        }
      }
    }
  });
}

// The planner looks ports up by subnet. This tries every pair.
TEST(Property, ARouteHasACandidateInOneSubnetIfAnyTwoPortsShareOne) {
  check(100, [] {
    const Plan plan = plan_of({random_host(1), random_host(2)}, {{"CROSS_RAIL", one_of({"0", "1"})}});
    const Job& job = plan.job();
    bool is_shared = false;
    for (const NetPort& port : job.hosts[0].table.ports) {
      for (const NetPort& peer : job.hosts[1].table.ports) {
        const auto gids =
            port.unusable || peer.unusable ? std::nullopt : pair_gids(*port.port, *peer.port, job.settings);
        is_shared |= gids && !gids->crosses_subnets && !gids->link_local;
      }
    }
    for (const int from : job.hosts[0].pes) {
      for (const int to : job.hosts[1].pes) {
        bool is_found = false;
        for (const Candidate& candidate : plan.route(from, to).candidates) {
          is_found |=
              !candidate.is_tcp() && !candidate.link_local && candidate.subnets.find(" and ") == std::string::npos;
          std::set<std::pair<std::string, int>> ports;
          for (const RailPair& pair : candidate.rails)
            ports.insert({{pair.nic, pair.port}, {pair.peer_nic, pair.peer_port}});
          RC_ASSERT(ports.size() == 2 * candidate.rails.size());
        }
        RC_ASSERT(is_found == is_shared);
      }
    }
  });
}

TEST(Property, ASnapshotReadBackGivesTheSamePlan) {
  check(60, [] {
    const std::vector<Machine> boxes{random_host(1), random_host(2)};
    const Environment settings = random_settings();
    const auto again = [](const Machine& box) { return read_machine(write_snapshot(box), "snapshot"); };
    RC_ASSERT(json_of({again(boxes[0]), again(boxes[1])}, settings) == json_of(boxes, settings));
  });
}

}  // namespace
}  // namespace railyard::test
