#pragma once

#include <string>
#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

struct Difference {
  std::string part;  ///< As in "NIC 0000:0d:00.0 (mlx5_0)".
  std::string property;
  std::string first;
  std::string second;

  bool operator==(const Difference&) const = default;
};

/// Leaves out what differs between any two machines: names of hosts, serial numbers, GUIDs, LIDs and IP addresses.
std::vector<Difference> compare(const Machine& first, const Machine& second);

}  // namespace railyard
