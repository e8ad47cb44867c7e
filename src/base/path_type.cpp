#include "base/path_type.hpp"

#include <array>

#include "base/text.hpp"

namespace railyard {
namespace {

constexpr std::array<std::string_view, 10> kNames{"LOC", "NVL", "NVB", "PIX", "PXB", "PXN", "PHB", "SYS", "NET", "DIS"};

}  // namespace

std::string_view to_string(PathType type) { return kNames.at(static_cast<std::size_t>(type)); }

std::optional<PathType> parse_path_type(std::string_view text) {
  const std::string name = lowercase(trim(text));
  if (name == "xgmi") return PathType::NVL;
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (name == lowercase(kNames[i])) return static_cast<PathType>(i);
  }
  return std::nullopt;
}

}  // namespace railyard
