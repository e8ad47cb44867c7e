// Maximising the least share, then the next least, is a convex cost on the number of clients that a card has. The
// cheapest matching under such a cost depends only on the order of its increments, so their ranks stand in for them.

#include <algorithm>
#include <map>
#include <tuple>

#include "plan/rails/assignment_steps.hpp"

namespace railyard {
namespace {

// How many more clients than before get each share, the least share first. No entry is zero.
using Change = std::map<std::int64_t, int>;

// The better change has fewer clients at the least share where the two differ.
bool is_milder(const Change& a, const Change& b) {
  const auto [x, y] = std::ranges::mismatch(a, b);
  if (x == a.end()) return y != b.end() && y->second > 0;
  if (y == b.end() || x->first < y->first) return x->second < 0;
  return y->first < x->first ? y->second > 0 : x->second < y->second;
}

// One more client on a card.
struct Slot {
  std::size_t port;
  Change change;
  int nic_users;
};

class CardFiller {
 public:
  CardFiller(const PortTable& table, const Assignment& assignment)
      : table_(table), assignment_(assignment), users_(assignment.users), shares_(assignment.shares) {}

  Slot add_client(const Card& card) {
    const auto merit = [&](std::size_t port) {
      return std::tuple(assignment_.offers(table_.ports[port]), whole(table_.ports[port].gbs / (users_[port] + 1)),
                        -users_[port], -nic_users(card, port));
    };
    Slot slot{.port = *std::ranges::max_element(card.ports, {}, merit)};
    count_shares(card, -1, slot.change);
    ++users_[slot.port];
    share_card(table_, card, users_, shares_);
    count_shares(card, +1, slot.change);
    std::erase_if(slot.change, [](const auto& entry) { return entry.second == 0; });
    slot.nic_users = nic_users(card, slot.port);
    return slot;
  }

 private:
  int nic_users(const Card& card, std::size_t port) const {
    int users = 0;
    for (const std::size_t other : card.ports) {
      if (table_.ports[other].function == table_.ports[port].function) users += users_[other];
    }
    return users;
  }

  void count_shares(const Card& card, int sign, Change& change) const {
    for (const std::size_t port : card.ports) change[whole(shares_[port])] += sign * users_[port];
  }

  const PortTable& table_;
  const Assignment& assignment_;
  std::vector<int> users_;
  std::vector<double> shares_;
};

std::vector<std::vector<Cost>> slot_costs(const std::vector<std::vector<Slot>>& slots) {
  std::map<Change, std::int64_t, decltype(&is_milder)> ranks(is_milder);
  for (const auto& card : slots) {
    for (const Slot& slot : card) ranks.try_emplace(slot.change);
  }
  std::int64_t next_rank = 0;
  for (auto& [change, rank] : ranks) rank = next_rank++;

  std::vector<std::vector<Cost>> costs(slots.size());
  for (std::size_t card = 0; card < slots.size(); ++card) {
    Cost cost{};
    for (const Slot& slot : slots[card]) {
      cost = std::max(cost, Cost{ranks.at(slot.change), slot.nic_users});
      costs[card].push_back(cost);
    }
  }
  return costs;
}

}  // namespace

void assign_main_rails(const Problem& problem, Assignment& assignment) {
  const PortTable& table = problem.table;
  CardFiller filler(table, assignment);
  std::vector<std::size_t> clients;
  std::vector<std::vector<Choice>> choices;
  std::vector<std::vector<Slot>> slots(table.cards.size());
  for (std::size_t client = 0; client < problem.clients.size(); ++client) {
    if (!problem.clients[client].mapped.empty()) continue;
    clients.push_back(client);
    choices.emplace_back();
    for (std::size_t card = 0; card < table.cards.size(); ++card) {
      const auto& ports = table.cards[card].ports;
      const auto port = std::ranges::find_if(ports, [&](std::size_t p) { return assignment.offers(table.ports[p]); });
      if (port == ports.end() || !problem.may_take(client, *port)) continue;
      // The last goal is least where early clients take early cards.
      const Reach& reach = problem.clients[client].reach[*port];
      const auto order = static_cast<std::int64_t>((problem.clients.size() - client) * card);
      choices.back().push_back({card, {0, 0, reach.numa_distance, reach.other_host_bridge, reach.path.hops, order}});
      slots[card].push_back(filler.add_client(table.cards[card]));
    }
  }

  const std::vector<std::size_t> cards = match(choices, slot_costs(slots));
  std::vector<std::vector<std::size_t>> ports_in_use(table.cards.size());
  for (const std::size_t card : cards) ports_in_use[card].push_back(slots[card][ports_in_use[card].size()].port);
  for (auto& ports : ports_in_use) std::ranges::sort(ports, std::greater{});
  for (std::size_t i = 0; i < clients.size(); ++i) {
    assignment.rails[clients[i]] = {ports_in_use[cards[i]].back()};
    ports_in_use[cards[i]].pop_back();
  }
}

}  // namespace railyard
