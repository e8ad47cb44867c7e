#include <algorithm>
#include <functional>
#include <map>

#include "plan/rails/assignment_steps.hpp"

namespace railyard {
namespace {

// Ports that go to one consumer together: those of one NIC, or of a card that its PCIe link limits. Splitting them
// would gain nothing.
struct Bundle {
  std::vector<std::size_t> ports;
  std::optional<std::size_t> owner;  // The consumer whose main rail is among them.
};

// The speeds of a bundle's fastest port and of all its ports.
using Speed = std::pair<std::int64_t, std::int64_t>;

class Bundler {
 public:
  Bundler(const AssignmentProblem& problem, const Assignment& assignment) : problem_(problem), assignment_(assignment) {
    for (std::size_t consumer = 0; consumer < problem.consumers.size(); ++consumer) {
      for (const std::size_t port : assignment.rails[consumer]) consumer_of_[port] = consumer;
    }
    for (const Card& card : problem.table.cards) add_card(card);
  }

  std::map<Speed, std::vector<Bundle>, std::greater<>> fastest_first;

 private:
  const NetPort& at(std::size_t port) const { return problem_.table.ports[port]; }

  void add_card(const Card& card) {
    if (card.gbs && try_bundle(card.ports, card)) return;
    std::map<std::size_t, std::vector<std::size_t>> ports_of_nic;
    for (const std::size_t port : card.ports) ports_of_nic[at(port).function].push_back(port);
    for (const auto& [nic, ports] : ports_of_nic) {
      if (try_bundle(ports, card)) continue;
      for (const std::size_t port : ports) try_bundle({port}, card);
    }
  }

  // Returns false if several consumers already use these ports, or RAILYARD_NIC_MAP names one of them.
  bool try_bundle(const std::vector<std::size_t>& ports, const Card& card) {
    Bundle bundle;
    double fastest = 0;
    double total = 0;
    for (const std::size_t port : ports) {
      if (const int load = assignment_.load[port]; load > 0) {
        if (load > 1 || bundle.owner || at(port).mapped) return false;
        bundle.owner = consumer_of_.at(port);
      }
      if (!assignment_.is_eligible(at(port))) continue;
      bundle.ports.push_back(port);
      fastest = std::max(fastest, at(port).gbs);
      total += at(port).gbs;
    }
    if (!bundle.ports.empty() && is_wanted(bundle.ports.front())) {
      fastest_first[{in_kb_per_s(fastest), in_kb_per_s(std::min(total, card.gbs.value_or(total)))}].push_back(
          std::move(bundle));
    }
    return true;
  }

  bool is_wanted(std::size_t port) const {
    for (std::size_t consumer = 0; consumer < problem_.consumers.size(); ++consumer) {
      if (problem_.may_take(consumer, port)) return true;
    }
    return false;
  }

  const AssignmentProblem& problem_;
  const Assignment& assignment_;
  std::map<std::size_t, std::size_t> consumer_of_;
};

// Distributes bundles of equal speed, favouring the consumers with the least bandwidth. Bundles that hold main rails
// are reassigned with the rest, since main rails chosen on their own may prevent an even split.
void distribute_bundles(const AssignmentProblem& problem, const std::vector<Bundle>& bundles, std::int64_t speed,
                        Assignment& assignment) {
  const std::size_t consumers = problem.consumers.size();
  const std::int64_t ports = std::ssize(problem.table.ports);
  const auto main_bin = [&](std::size_t consumer) { return consumers + consumer; };
  std::vector<std::vector<Cost>> slots(2 * consumers);
  for (const Bundle& bundle : bundles) {
    if (!bundle.owner) continue;
    std::erase_if(assignment.rails[*bundle.owner],
                  [&](std::size_t port) { return std::ranges::count(bundle.ports, port) > 0; });
    slots[main_bin(*bundle.owner)] = {Cost{}};
  }

  std::vector<std::vector<Choice>> choices(bundles.size());
  for (std::size_t consumer = 0; consumer < consumers; ++consumer) {
    const bool needs_main = !slots[main_bin(consumer)].empty();
    std::int64_t bandwidth = in_kb_per_s(assignment.bandwidth(consumer)) + (needs_main ? speed : 0);
    for (std::size_t i = 0; i < bundles.size(); ++i) {
      if (!problem.may_take(consumer, bundles[i].ports.front())) continue;
      const Locality& locality = problem.consumers[consumer].locality[bundles[i].ports.front()];
      // Scaled up so that `outsiders`, the preference for large subnets, only breaks ties.
      const std::int64_t far =
          ((locality.numa_distance * 2 + static_cast<int>(locality.other_host_bridge)) * 1024 + locality.path.hops) *
          ports * ports;
      const std::int64_t outsiders = ports - problem.table.ports[bundles[i].ports.front()].subnet_size;
      const auto order = static_cast<std::int64_t>(consumer * (bundles.size() - i));
      choices[i].push_back({consumer, {0, 0, 0, 0, far, order}});
      if (needs_main) {
        choices[i].push_back(
            {main_bin(consumer),
             {0, locality.numa_distance, locality.other_host_bridge, locality.path.hops, far + outsiders, order}});
      }
      slots[consumer].push_back({bandwidth += speed});
    }
  }

  const std::vector<std::size_t> bins = match(choices, slots);
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    auto& rails = assignment.rails[bins[i] % consumers];
    rails.insert(rails.end(), bundles[i].ports.begin(), bundles[i].ports.end());
  }
  problem.recount(assignment);
}

}  // namespace

void form_rail_groups(const AssignmentProblem& problem, Assignment& assignment) {
  for (const auto& [speed, bundles] : Bundler(problem, assignment).fastest_first) {
    if (!std::ranges::all_of(bundles, [](const Bundle& bundle) { return bundle.owner.has_value(); })) {
      distribute_bundles(problem, bundles, speed.second, assignment);
      continue;
    }
    for (const Bundle& bundle : bundles) {
      for (const std::size_t port : bundle.ports) {
        if (assignment.load[port] == 0) assignment.rails[*bundle.owner].push_back(port);
      }
    }
    problem.recount(assignment);
  }
  for (std::size_t consumer = 0; consumer < problem.consumers.size(); ++consumer) {
    if (!problem.consumers[consumer].mapped.empty()) continue;
    std::ranges::sort(assignment.rails[consumer], {}, [&](std::size_t port) {
      const double share = problem.table.ports[port].gbs / assignment.load[port];
      return std::tuple(-in_kb_per_s(share), problem.consumers[consumer].locality[port].distance(),
                        -problem.table.ports[port].subnet_size, port);
    });
  }
}

}  // namespace railyard
