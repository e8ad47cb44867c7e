// Assigns the main rails max-min fairly, as a minimum-cost matching of consumers to cards. Max-min fairness is a convex
// cost in the number of consumers on a card. The best matching under such a cost depends only on the order of the
// marginal costs, so each is replaced by its rank.

#include <algorithm>
#include <map>
#include <tuple>

#include "plan/rails/assignment_steps.hpp"

namespace railyard {
namespace {

// The marginal cost of one more consumer on a card: for each bandwidth share, the change in the number of consumers
// that get that share. No entry is zero.
using Change = std::map<std::int64_t, int>;

// At the lowest share where the two differ, the better change leaves fewer consumers.
bool is_better_change(const Change& a, const Change& b) {
  const auto [x, y] = std::ranges::mismatch(a, b);
  if (x == a.end()) return y != b.end() && y->second > 0;
  if (y == b.end() || x->first < y->first) return x->second < 0;
  return y->first < x->first ? y->second > 0 : x->second < y->second;
}

// The port that a card's next consumer would get, and the effect on the card's shares.
struct Slot {
  std::size_t port;
  Change change;
  int nic_load;
};

class CardFiller {
 public:
  CardFiller(const PortTable& table, const Assignment& assignment)
      : table_(table), assignment_(assignment), load_(assignment.load), shares_(assignment.shares) {}

  Slot add_consumer(const Card& card) {
    const auto score = [&](std::size_t port) {
      return std::tuple(assignment_.is_eligible(table_.ports[port]),
                        in_kb_per_s(table_.ports[port].gbs / (load_[port] + 1)), -load_[port], -nic_load(card, port));
    };
    Slot slot{.port = *std::ranges::max_element(card.ports, {}, score)};
    count_shares(card, -1, slot.change);
    ++load_[slot.port];
    share_card(table_, card, load_, shares_);
    count_shares(card, +1, slot.change);
    std::erase_if(slot.change, [](const auto& entry) { return entry.second == 0; });
    slot.nic_load = nic_load(card, slot.port);
    return slot;
  }

 private:
  int nic_load(const Card& card, std::size_t port) const {
    int load = 0;
    for (const std::size_t other : card.ports) {
      if (table_.ports[other].function == table_.ports[port].function) load += load_[other];
    }
    return load;
  }

  void count_shares(const Card& card, int sign, Change& change) const {
    for (const std::size_t port : card.ports) change[in_kb_per_s(shares_[port])] += sign * load_[port];
  }

  const PortTable& table_;
  const Assignment& assignment_;
  std::vector<int> load_;
  std::vector<double> shares_;
};

std::vector<std::vector<Cost>> slot_costs(const std::vector<std::vector<Slot>>& slots) {
  std::map<Change, std::int64_t, decltype(&is_better_change)> ranks(is_better_change);
  for (const auto& card : slots) {
    for (const Slot& slot : card) ranks.try_emplace(slot.change);
  }
  std::int64_t next_rank = 0;
  for (auto& [change, rank] : ranks) rank = next_rank++;

  std::vector<std::vector<Cost>> costs(slots.size());
  for (std::size_t card = 0; card < slots.size(); ++card) {
    Cost cost{};
    for (const Slot& slot : slots[card]) {
      cost = std::max(cost, Cost{ranks.at(slot.change), slot.nic_load});
      costs[card].push_back(cost);
    }
  }
  return costs;
}

}  // namespace

void assign_main_rails(const AssignmentProblem& problem, Assignment& assignment) {
  const PortTable& table = problem.table;
  CardFiller filler(table, assignment);
  std::vector<std::size_t> consumers;
  std::vector<std::vector<Choice>> choices;
  std::vector<std::vector<Slot>> slots(table.cards.size());
  for (std::size_t consumer = 0; consumer < problem.consumers.size(); ++consumer) {
    if (!problem.consumers[consumer].mapped.empty()) continue;
    consumers.push_back(consumer);
    choices.emplace_back();
    for (std::size_t card = 0; card < table.cards.size(); ++card) {
      const auto& ports = table.cards[card].ports;
      const auto port =
          std::ranges::find_if(ports, [&](std::size_t p) { return assignment.is_eligible(table.ports[p]); });
      if (port == ports.end() || !problem.may_take(consumer, *port)) continue;
      // The last cost breaks ties by PCI order: it is lowest when the first consumers take the first cards.
      const Locality& locality = problem.consumers[consumer].locality[*port];
      const auto order = static_cast<std::int64_t>((problem.consumers.size() - consumer) * card);
      choices.back().push_back(
          {card, {0, 0, locality.numa_distance, locality.other_host_bridge, locality.path.hops, order}});
      slots[card].push_back(filler.add_consumer(table.cards[card]));
    }
  }

  const std::vector<std::size_t> cards = match(choices, slot_costs(slots));
  std::vector<std::vector<std::size_t>> ports_in_use(table.cards.size());
  for (const std::size_t card : cards) ports_in_use[card].push_back(slots[card][ports_in_use[card].size()].port);
  for (auto& ports : ports_in_use) std::ranges::sort(ports, std::greater{});
  for (std::size_t i = 0; i < consumers.size(); ++i) {
    assignment.rails[consumers[i]] = {ports_in_use[cards[i]].back()};
    ports_in_use[cards[i]].pop_back();
  }
}

}  // namespace railyard
