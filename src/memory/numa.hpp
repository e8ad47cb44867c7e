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

/// Throws unless every page of the range lies on `node`. `what` names the memory in the message.
void verify_placement(std::span<const std::byte> range, int node, const char* what);

/// Makes the calling thread's allocations prefer a node, and gives it its own policy back afterwards.
class PreferredNodeScope {
 public:
  explicit PreferredNodeScope(int node);
  PreferredNodeScope(const PreferredNodeScope&) = delete;
  PreferredNodeScope& operator=(const PreferredNodeScope&) = delete;
  ~PreferredNodeScope();

 private:
  int mode_ = 0;
  std::vector<unsigned long> nodes_;
};

}  // namespace railyard
