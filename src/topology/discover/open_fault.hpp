#pragma once

#include <filesystem>

#include "topology/model/condition.hpp"

namespace railyard {

/// libibverbs does not say why a NIC fails to open, so this repeats its steps to find out.
OpenFault why_unopened(const std::string& nic, const std::filesystem::path& root);

struct OpenFaultText {
  std::string_view cause;
  std::string_view remedy;
};

OpenFaultText describe(OpenFault fault);

/// Adds a warning with the cause and the remedy.
void warn_of_unopened(Machine& machine, const std::string& nic);

}  // namespace railyard
