#pragma once

#include <optional>
#include <span>
#include <string>

#include "plan/job.hpp"

// Finds the parts of a plan that another library's settings cannot express.
namespace railyard {

/// One GID index for several ports of a PE.
struct SharedGid {
  std::optional<int> index;  ///< None if no port needs one, or if they disagree.
  std::string conflict;      ///< As in "a needs row 3 and b row 5".
};

SharedGid shared_gid(const Plan& plan, int pe, std::span<const std::size_t> ports);

/// Whether its name, such as "nic0", was made up because the topology file gave none.
bool has_invented_name(const Nic& nic);

/// Describes a route, from `pe` if given, whose first pair of ports is not the two main rails. Large jobs are sampled.
std::optional<std::string> find_route_off_main_rails(const Plan& plan, std::optional<int> pe);

}  // namespace railyard
