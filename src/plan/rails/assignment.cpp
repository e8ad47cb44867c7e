#include "plan/rails/assignment.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <set>

#include "plan/rails/assignment_steps.hpp"

namespace railyard {
namespace {

constexpr std::size_t kMostSpeedClasses = 8;

Tier nearest_tier(const RailConsumer& consumer, const PortTable& table, const Assignment& assignment) {
  Tier nearest = Tier::machine;
  for (std::size_t port = 0; port < table.ports.size(); ++port) {
    if (assignment.is_eligible(table.ports[port])) nearest = std::min(nearest, consumer.locality[port].tier);
  }
  return nearest;
}

// Groups the ports' speeds into classes, and returns the lowest speed of each, fastest first. Real machines have only a
// few; if there are too many, the closest are merged to bound the time.
std::vector<double> speed_classes(const PortTable& table) {
  std::set<double, std::greater<>> speeds;
  for (const NetPort& port : table.ports) {
    if (!port.unusable) speeds.insert(port.gbs);
  }
  std::vector<double> classes(speeds.begin(), speeds.end());
  while (classes.size() > kMostSpeedClasses) {
    const auto gap = [&](std::size_t i) { return classes[i] / classes[i + 1]; };
    std::size_t narrowest = 0;
    for (std::size_t i = 1; i + 1 < classes.size(); ++i) narrowest = gap(i) < gap(narrowest) ? i : narrowest;
    classes.erase(classes.begin() + narrowest);
  }
  return classes;
}

double least_share(const Assignment& assignment, const std::vector<RailConsumer>& consumers) {
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t consumer = 0; consumer < consumers.size(); ++consumer) {
    if (consumers[consumer].mapped.empty()) least = std::min(least, assignment.bandwidth(consumer));
  }
  return least;
}

// The cost of the main rails' locality, by priority: consumers whose rail is off their NUMA node, those whose rail is
// off their switch, then the summed distances.
Cost total_distance(const Assignment& assignment, const std::vector<RailConsumer>& consumers) {
  Cost total{};
  for (std::size_t consumer = 0; consumer < consumers.size(); ++consumer) {
    const Locality& locality = consumers[consumer].locality[assignment.rails[consumer].front()];
    total[0] += static_cast<int>(locality.tier == Tier::machine);
    total[1] += static_cast<int>(locality.tier == Tier::numa_node);
    total[2] += locality.numa_distance;
    total[3] += static_cast<int>(locality.other_host_bridge);
    total[4] += locality.path.hops;
  }
  return total;
}

}  // namespace

double Assignment::bandwidth(std::size_t consumer) const {
  double total = 0;
  for (const std::size_t port : rails[consumer]) total += shares[port];
  return total;
}

void AssignmentProblem::recount(Assignment& assignment) const {
  assignment.load.assign(table.ports.size(), 0);
  assignment.shares.resize(table.ports.size());
  for (const auto& rails : assignment.rails) {
    for (const std::size_t port : rails) ++assignment.load[port];
  }
  for (const Card& card : table.cards) share_card(table, card, assignment.load, assignment.shares);
}

Assignment assign_class(const std::vector<RailConsumer>& consumers, const PortTable& table, double slowest_gbs) {
  Assignment assignment{.slowest_gbs = slowest_gbs};
  AssignmentProblem problem{consumers, table};
  for (const RailConsumer& consumer : consumers) {
    assignment.rails.push_back(consumer.mapped);
    problem.tiers.push_back(nearest_tier(consumer, table, assignment));
  }
  problem.recount(assignment);
  if (std::ranges::none_of(table.ports, [&](const NetPort& port) { return assignment.is_eligible(port); }))
    return assignment;
  assign_main_rails(problem, assignment);
  problem.recount(assignment);
  form_rail_groups(problem, assignment);
  return assignment;
}

Assignment assign_rails(const std::vector<RailConsumer>& consumers, const PortTable& table) {
  const std::vector<double> speeds = speed_classes(table);
  if (speeds.size() < 2) return assign_class(consumers, table, 0);

  std::vector<Assignment> fastest_first;
  double best_share = 0;
  for (const double speed : speeds) {
    fastest_first.push_back(assign_class(consumers, table, speed));
    best_share = std::max(best_share, least_share(fastest_first.back(), consumers));
  }
  std::erase_if(fastest_first, [&](const Assignment& assignment) {
    const double share = least_share(assignment, consumers);
    return share < best_share && is_clear_gain(best_share, share);
  });
  return *std::ranges::min_element(fastest_first, {},
                                   [&](const Assignment& a) { return total_distance(a, consumers); });
}

}  // namespace railyard
