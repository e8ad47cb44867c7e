#pragma once

#include <set>
#include <string>

#include "topology/model/machine.hpp"

namespace railyard {

/// Brings a machine from any source into the canonical form that Machine describes. Idempotent.
void normalise(Machine& machine);

/// Adds a warning once, and only the first few: a large file can have the same flaw everywhere.
void warn(Machine& machine, std::string message);

/// Gives each switch a unique address, since real files repeat one address for several.
class SwitchAddresses {
 public:
  /// `wanted` if it is free, else one that is made up, with a warning.
  BusId claim(const BusId& wanted, Machine& machine);

 private:
  std::set<BusId> taken_;
  unsigned made_up_ = 0;
};

}  // namespace railyard
