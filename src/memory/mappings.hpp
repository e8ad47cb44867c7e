#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace railyard {

/// A row of /proc/self/maps.
struct Mapping {
  std::size_t bytes;  ///< Within the range that was asked for.
  bool is_shared;
  std::uint64_t inode;
  std::string path;
};

/// What this process has mapped in the range.
std::vector<Mapping> mappings_in(std::span<const std::byte> range);

}  // namespace railyard
