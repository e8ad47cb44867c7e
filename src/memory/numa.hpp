#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace railyard {

std::size_t page_size();

/// Returns `node` if memory should be bound to it. Empty if the process has only one NUMA node, or if it cannot place
/// memory there, which also draws a warning.
std::optional<int> placeable_node(std::optional<int> node);

/// Pages of this range that are touched from now on go to `node`. For shared memory that holds in every process.
void prefer_node(std::span<std::byte> range, int node);

/// The node of each page that the range overlaps; a negative errno for one that is not resident.
std::vector<int> nodes_of_pages(std::span<const std::byte> range);

/// Migrates any page of a page-aligned range that is not on `node`, and warns if some stay elsewhere. `what` names the
/// memory in the warning.
void verify_placement(std::span<const std::byte> range, int node, const char* what);

/// Binds the calling thread's allocations to one NUMA node for a scope, and then restores its memory policy.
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
