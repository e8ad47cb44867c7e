#include "topology/model/condition.hpp"

#include <algorithm>

namespace railyard {

PciCondition Condition::device(const BusId& bus) const {
  const auto found = std::ranges::find(devices, bus, &PciCondition::bus);
  return found != devices.end() ? *found : PciCondition{bus};
}

NicCondition Condition::nic(const std::string& name) const {
  const auto found = std::ranges::find(nics, name, &NicCondition::name);
  return found != nics.end() ? *found : NicCondition{name};
}

std::string_view to_string(OpenFault fault) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"no-verbs-module", "no-device-file", "no-access", "no-provider", "built-without-verbs"});
  return kNames.at(static_cast<std::size_t>(fault));
}

std::string_view to_string(Iommu mode) {
  constexpr auto kNames = std::to_array<std::string_view>({"off", "passthrough", "translating"});
  return kNames.at(static_cast<std::size_t>(mode));
}

}  // namespace railyard
