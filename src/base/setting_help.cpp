#include "base/setting_help.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/text.hpp"

namespace railyard {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + static_cast<std::size_t>(letter != b[j - 1]);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string stem_of(std::string_view name) { return lowercase(name.substr(name.find('_') + 1)); }

bool has_words(const std::string& name, const std::string& words) {
  return ('_' + name + '_').find('_' + words + '_') != std::string::npos;
}

// Prefers a name that differs by a typo, then one with a word left out or added, as in GDR_LEVEL or IB_GID_INDEX.
std::string_view nearest_setting(std::string_view name) {
  const std::string typed = stem_of(name);
  const auto dissimilarity = [&](const SettingSpec& spec) {
    const std::string real = stem_of(spec.name);
    const std::size_t distance = edit_distance(typed, real);
    const bool nested = has_words(real, typed) || has_words(typed, real);
    return std::tuple(distance > 2 || 2 * distance > typed.size(), !nested, distance);
  };
  return std::ranges::min(setting_specs(), {}, dissimilarity).name;
}

}  // namespace

std::vector<std::string> unknown_setting_warnings(const Environment& environment) {
  std::vector<std::string> warnings;
  for (const std::string& name : unknown_settings(environment)) {
    warnings.push_back(
        fmt::format("{} is not a setting, and has no effect; the nearest is {}", name, nearest_setting(name)));
  }
  return warnings;
}

}  // namespace railyard
