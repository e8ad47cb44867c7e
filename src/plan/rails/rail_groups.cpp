#include <algorithm>
#include <functional>
#include <map>

#include "plan/rails/assignment_steps.hpp"

namespace railyard {
namespace {

// Ports that go to one client together. Splitting a NIC, or a card that its PCIe link limits, gains nothing.
struct Bundle {
  std::vector<std::size_t> ports;
  std::optional<std::size_t> owner;  // The client whose main rail is among them.
};

// The speeds of a bundle's fastest port and of all its ports.
using Speed = std::pair<std::int64_t, std::int64_t>;

class Bundler {
 public:
  Bundler(const Problem& problem, const Assignment& assignment) : problem_(problem), assignment_(assignment) {
    for (std::size_t client = 0; client < problem.clients.size(); ++client) {
      for (const std::size_t port : assignment.rails[client]) user_of_[port] = client;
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

  // Fails where several clients use the ports, or one that the user mapped.
  bool try_bundle(const std::vector<std::size_t>& ports, const Card& card) {
    Bundle bundle;
    double fastest = 0;
    double total = 0;
    for (const std::size_t port : ports) {
      if (const int users = assignment_.users[port]; users > 0) {
        if (users > 1 || bundle.owner || at(port).mapped) return false;
        bundle.owner = user_of_.at(port);
      }
      if (!assignment_.offers(at(port))) continue;
      bundle.ports.push_back(port);
      fastest = std::max(fastest, at(port).gbs);
      total += at(port).gbs;
    }
    if (!bundle.ports.empty() && is_wanted(bundle.ports.front())) {
      fastest_first[{whole(fastest), whole(std::min(total, card.gbs.value_or(total)))}].push_back(std::move(bundle));
    }
    return true;
  }

  bool is_wanted(std::size_t port) const {
    for (std::size_t client = 0; client < problem_.clients.size(); ++client) {
      if (problem_.may_take(client, port)) return true;
    }
    return false;
  }

  const Problem& problem_;
  const Assignment& assignment_;
  std::map<std::size_t, std::size_t> user_of_;
};

// Deals bundles of one speed, the poorest client first. Those that hold main rails are dealt again with the rest,
// since a main rail chosen alone could stand in the way of an even split.
void deal(const Problem& problem, const std::vector<Bundle>& bundles, std::int64_t speed, Assignment& assignment) {
  const std::size_t clients = problem.clients.size();
  const std::int64_t ports = std::ssize(problem.table.ports);
  const auto main_bin = [&](std::size_t client) { return clients + client; };
  std::vector<std::vector<Cost>> slots(2 * clients);
  for (const Bundle& bundle : bundles) {
    if (!bundle.owner) continue;
    std::erase_if(assignment.rails[*bundle.owner],
                  [&](std::size_t port) { return std::ranges::count(bundle.ports, port) > 0; });
    slots[main_bin(*bundle.owner)] = {Cost{}};
  }

  std::vector<std::vector<Choice>> choices(bundles.size());
  for (std::size_t client = 0; client < clients; ++client) {
    const bool needs_main = !slots[main_bin(client)].empty();
    std::int64_t bandwidth = whole(assignment.bandwidth(client)) + (needs_main ? speed : 0);
    for (std::size_t i = 0; i < bundles.size(); ++i) {
      if (!problem.may_take(client, bundles[i].ports.front())) continue;
      const Reach& reach = problem.clients[client].reach[bundles[i].ports.front()];
      // Scaled so that the sizes of the main rails' subnets only break ties.
      const std::int64_t far =
          ((reach.numa_distance * 2 + static_cast<int>(reach.other_host_bridge)) * 1024 + reach.path.hops) * ports *
          ports;
      const std::int64_t outsiders = ports - problem.table.ports[bundles[i].ports.front()].subnet_size;
      const auto order = static_cast<std::int64_t>(client * (bundles.size() - i));
      choices[i].push_back({client, {0, 0, 0, 0, far, order}});
      if (needs_main) {
        choices[i].push_back(
            {main_bin(client),
             {0, reach.numa_distance, reach.other_host_bridge, reach.path.hops, far + outsiders, order}});
      }
      slots[client].push_back({bandwidth += speed});
    }
  }

  const std::vector<std::size_t> bins = match(choices, slots);
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    auto& rails = assignment.rails[bins[i] % clients];
    rails.insert(rails.end(), bundles[i].ports.begin(), bundles[i].ports.end());
  }
  problem.recount(assignment);
}

}  // namespace

void form_rail_groups(const Problem& problem, Assignment& assignment) {
  for (const auto& [speed, bundles] : Bundler(problem, assignment).fastest_first) {
    if (!std::ranges::all_of(bundles, [](const Bundle& bundle) { return bundle.owner.has_value(); })) {
      deal(problem, bundles, speed.second, assignment);
      continue;
    }
    for (const Bundle& bundle : bundles) {
      for (const std::size_t port : bundle.ports) {
        if (assignment.users[port] == 0) assignment.rails[*bundle.owner].push_back(port);
      }
    }
    problem.recount(assignment);
  }
  for (std::size_t client = 0; client < problem.clients.size(); ++client) {
    if (!problem.clients[client].mapped.empty()) continue;
    std::ranges::sort(assignment.rails[client], {}, [&](std::size_t port) {
      const double share = problem.table.ports[port].gbs / assignment.users[port];
      return std::tuple(-whole(share), problem.clients[client].reach[port].distance(),
                        -problem.table.ports[port].subnet_size, port);
    });
  }
}

}  // namespace railyard
