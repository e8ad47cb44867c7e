#pragma once

#include <string>

#include "base/settings.hpp"

namespace railyard {

// Each setting's value and where that came from. A secret's value is left out.
std::string settings_as_text(const Environment& environment);
std::string settings_as_json(const Environment& environment);

/// The tables of docs/settings.md.
std::string settings_as_markdown();

}  // namespace railyard
