#include "plan/rails/matching.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace railyard {
namespace {

Cost operator+(Cost a, const Cost& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

Cost operator-(Cost a, const Cost& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] -= b[i];
  return a;
}

class Matcher {
 public:
  Matcher(const std::vector<std::vector<Choice>>& items, const std::vector<std::vector<Cost>>& slots)
      : items_(items), slots_(slots), bins_(slots.size()), chosen_(items.size()) {}

  // Adds the item along the cheapest augmenting path, which may move other items to other bins. The potentials keep the
  // reduced costs non-negative, so Dijkstra's algorithm applies.
  void place(std::size_t item) {
    for (Bin& bin : bins_) bin.search = {};
    offer_moves(item, Cost{});
    std::optional<std::size_t> last;
    Cost total{};
    while (const auto nearest = nearest_open_bin()) {
      Bin& bin = bins_[*nearest];
      const Cost distance = *bin.search.distance;
      if (last && !(distance < total)) break;
      bin.search.settled = true;
      if (bin.members.size() < slots_[*nearest].size()) {
        const Cost ending_here = distance + bin.potential + slots_[*nearest][bin.members.size()];
        if (!last || ending_here < total) std::tie(last, total) = std::pair(nearest, ending_here);
      }
      for (const std::size_t member : bin.members)
        offer_moves(member, distance - chosen_[member]->cost + bin.potential);
    }
    if (!last) throw std::logic_error("a matching has too few slots");
    for (Bin& bin : bins_) {
      if (bin.search.settled) bin.potential = bin.potential + *bin.search.distance - total;
    }
    move_into(*last);
  }

  std::size_t bin_of(std::size_t item) const { return chosen_[item]->bin; }

 private:
  struct Search {
    std::optional<Cost> distance;
    std::size_t item = 0;  // The item that would move into this bin.
    const Choice* choice = nullptr;
    bool settled = false;
  };

  struct Bin {
    std::vector<std::size_t> members;
    Cost potential{};
    Search search;
  };

  void offer_moves(std::size_t item, const Cost& so_far) {
    for (const Choice& choice : items_[item]) {
      Bin& bin = bins_[choice.bin];
      if (bin.search.settled) continue;
      const Cost distance = so_far + choice.cost - bin.potential;
      if (!bin.search.distance || distance < *bin.search.distance) bin.search = {distance, item, &choice};
    }
  }

  std::optional<std::size_t> nearest_open_bin() const {
    std::optional<std::size_t> nearest;
    for (std::size_t i = 0; i < bins_.size(); ++i) {
      const Search& search = bins_[i].search;
      if (search.settled || !search.distance) continue;
      if (!nearest || *search.distance < *bins_[*nearest].search.distance) nearest = i;
    }
    return nearest;
  }

  void move_into(std::size_t bin) {
    while (true) {
      const Search& step = bins_[bin].search;
      const Choice* before = std::exchange(chosen_[step.item], step.choice);
      bins_[bin].members.push_back(step.item);
      if (before == nullptr) return;
      bin = before->bin;
      std::erase(bins_[bin].members, step.item);
    }
  }

  const std::vector<std::vector<Choice>>& items_;
  const std::vector<std::vector<Cost>>& slots_;
  std::vector<Bin> bins_;
  std::vector<const Choice*> chosen_;
};

}  // namespace

std::vector<std::size_t> match(const std::vector<std::vector<Choice>>& items,
                               const std::vector<std::vector<Cost>>& slots) {
  Matcher matcher(items, slots);
  for (std::size_t item = 0; item < items.size(); ++item) matcher.place(item);
  std::vector<std::size_t> bins(items.size());
  for (std::size_t item = 0; item < items.size(); ++item) bins[item] = matcher.bin_of(item);
  return bins;
}

}  // namespace railyard
