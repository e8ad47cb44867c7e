#pragma once

// What the tool and the messages say about the settings.

#include "base/settings.hpp"

namespace railyard {

struct SettingGroup {
  std::string_view title;
  std::span<const SettingSpec> specs;
};

/// All of setting_specs(), in its order.
std::vector<SettingGroup> setting_groups();

/// The setting's value in the environment, without spaces and quotes around it. Empty counts as unset.
std::string_view given_value(const Environment& environment, std::string_view name);

/// Its value must never be shown.
inline bool is_secret(const SettingSpec& spec) { return spec.name == "RAILYARD_SECRET"; }

/// A warning for each of unknown_settings(), which names the nearest real one.
std::vector<std::string> unknown_setting_warnings(const Environment& environment);

}  // namespace railyard
