#include "tools/report/reference/settings_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fallbacks.hpp"
#include "base/setting_help.hpp"
#include "tools/report/table.hpp"

namespace railyard {
namespace {

struct EffectiveValue {
  std::string_view value;
  std::string_view source;
  bool hidden = false;
};

EffectiveValue effective_value(const SettingSpec& spec, const Environment& environment) {
  const std::string_view given = given_value(environment, spec.name);
  if (given.empty()) return {spec.default_value, "default"};
  return {is_secret(spec) ? "" : given, "environment", is_secret(spec)};
}

/// A value that replaces the default in programs of one API, such as one from ROCSHMEM_HEAP_SIZE.
struct ApiDefault {
  const char* api;
  std::string value;
  std::string source;
};

std::vector<ApiDefault> api_defaults(const SettingSpec& spec, const Environment& environment) {
  if (!given_value(environment, spec.name).empty()) return {};
  std::vector<ApiDefault> found;
  for (const auto& [api, fallbacks] : {std::pair("rocSHMEM", rocshmem_fallbacks(environment, BadValue::keep)),
                                       std::pair("NVSHMEM", nvshmem_fallbacks(environment, BadValue::keep)),
                                       std::pair("OpenSHMEM", openshmem_fallbacks(environment))}) {
    const auto first = std::ranges::find_if(
        fallbacks, [&](const auto& one) { return one.setting == spec.name && !one.value.empty(); });
    if (first != fallbacks.end()) found.push_back({api, first->value, first->source});
  }
  return found;
}

std::string markdown_cell(std::string_view text) {
  std::string cell;
  for (const char c : text) cell.append(c == '*' || c == '|' ? "\\" : "").push_back(c);
  return cell;
}

}  // namespace

std::string settings_as_text(const Environment& environment) {
  Table table({"Setting", "Value", "From"});
  for (const SettingSpec& spec : setting_specs()) {
    const EffectiveValue found = effective_value(spec, environment);
    table.add(
        {std::string(spec.name), std::string(found.hidden ? "(hidden)" : found.value), std::string(found.source)});
    for (const ApiDefault& other : api_defaults(spec, environment)) {
      table.add({fmt::format("  in {} programs", other.api), other.value, other.source});
    }
  }
  return table.text();
}

std::string settings_as_json(const Environment& environment) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](std::string_view text) { return text.empty() ? Json() : Json(text); };
  Json root = {{"railyard", 1}};
  for (const SettingSpec& spec : setting_specs()) {
    const EffectiveValue found = effective_value(spec, environment);
    root["settings"].push_back({{"name", spec.name},
                                {"value", or_null(found.value)},
                                {"source", found.source},
                                {"default", or_null(spec.default_value)},
                                {"takes", spec.accepts},
                                {"meaning", spec.help}});
    for (const ApiDefault& other : api_defaults(spec, environment)) {
      root["settings"].back()["fallbacks"].push_back(
          {{"api", other.api}, {"value", other.value}, {"source", other.source}});
    }
  }
  root["unknown"] = unknown_settings(environment);
  return root.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string settings_as_markdown() {
  std::string text;
  for (const SettingGroup& group : setting_groups()) {
    text += fmt::format("{}## {}\n\n| Variable | Default | Takes | Meaning |\n| --- | --- | --- | --- |\n",
                        text.empty() ? "" : "\n", group.title);
    for (const SettingSpec& spec : group.specs) {
      text += fmt::format("| `{}` | {} | {} | {} |\n", spec.name,
                          spec.default_value.empty() ? "none" : fmt::format("`{}`", spec.default_value),
                          markdown_cell(spec.accepts), markdown_cell(spec.help));
    }
  }
  return text;
}

}  // namespace railyard
