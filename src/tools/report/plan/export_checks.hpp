#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/job.hpp"

// Finds the parts of a plan that another library's settings cannot express.
namespace railyard {

/// One GID index for several ports of a machine.
struct SharedGid {
  std::optional<int> index;  ///< None if no port needs one, or if they disagree.
  std::string conflict;      ///< As in "a needs row 3 and b row 5".
};

/// For the first `rails_each` rails of each of `pes`.
SharedGid shared_gid(const Plan& plan, std::span<const int> pes, std::size_t rails_each);

/// The verbs devices behind a NIC. NCCL's dumps add "_dma" to a data-direct one, and join fused ones with '+'.
std::vector<std::string> device_names(const Nic& nic);

/// Whether its name, such as "nic0", was made up because the topology file gave none.
bool has_invented_name(const Nic& nic);

/// Describes a route, from `pe` if given, whose first pair of ports is not the two main rails. Large jobs are sampled.
std::optional<std::string> find_route_off_main_rails(const Plan& plan, std::optional<int> pe);

}  // namespace railyard
