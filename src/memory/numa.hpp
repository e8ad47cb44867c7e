#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace railyard {

std::size_t page_size();

/// The node, if memory can be put there and there is another that it could land on. Warns where it cannot.
std::optional<int> placeable_node(std::optional<int> node);

/// Pages of this range that are touched from now on go to `node`. For shared memory that holds in every process.
void prefer_node(std::span<std::byte> range, int node);

/// The node of each page that the range overlaps; a negative errno for one that is not resident.
std::vector<int> nodes_of_pages(std::span<const std::byte> range);

/// Moves stray pages of a page-aligned range to `node`, and warns unless all then lie there. `what` names the memory.
void verify_placement(std::span<const std::byte> range, int node, const char* what);

/// Makes the calling thread's allocations come from one node, and gives it its own policy back afterwards.
class NodeScope {
 public:
  explicit NodeScope(int node);
  NodeScope(const NodeScope&) = delete;
  NodeScope& operator=(const NodeScope&) = delete;
  ~NodeScope();

 private:
  bool is_set_ = false;
  int mode_ = 0;
  std::vector<unsigned long> nodes_;
};

}  // namespace railyard
