#pragma once

#include <optional>
#include <string_view>

namespace railyard {

/// What a path between two devices crosses, nearest first. Files hold the names, never the numbers.
enum class PathType { LOC, NVL, NVB, PIX, PXB, PXN, PHB, SYS, NET, DIS };

std::string_view to_string(PathType type);

/// In any letter case. XGMI is RCCL's name for NVL.
std::optional<PathType> parse_path_type(std::string_view text);

}  // namespace railyard
