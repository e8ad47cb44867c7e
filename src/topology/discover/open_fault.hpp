#pragma once

#include <filesystem>

#include "topology/model/condition.hpp"

namespace railyard {

/// Follows the steps that libibverbs takes to open a NIC, which itself does not say where it stopped.
OpenFault why_unopened(const std::string& nic, const std::filesystem::path& root);

struct OpenFaultText {
  std::string_view cause;
  std::string_view remedy;
};

OpenFaultText describe(OpenFault fault);

/// Adds a warning with the cause and the remedy.
void warn_of_unopened(Machine& machine, const std::string& nic);

}  // namespace railyard
