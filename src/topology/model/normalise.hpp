#pragma once

#include <set>
#include <string>

#include "topology/model/machine.hpp"

namespace railyard {

/// Brings a machine from any source into the one form that Machine describes, whatever order the source had.
/// Doing it twice changes nothing.
void normalise(Machine& machine);

/// Adds a warning once, and only the first few: a large file can have the same flaw everywhere.
void warn(Machine& machine, std::string message);

/// Gives out an address for each switch. Real files repeat one address for several.
class SwitchAddresses {
 public:
  /// `wanted` if it is free, else one that is made up, with a warning.
  BusId claim(const BusId& wanted, Machine& machine);

 private:
  std::set<BusId> taken_;
  unsigned made_up_ = 0;
};

}  // namespace railyard
