#include "memory/mappings.hpp"

#include <fstream>
#include <sstream>

namespace railyard {

std::vector<Mapping> mappings_in(std::span<const std::byte> range) {
  const auto first = reinterpret_cast<std::uintptr_t>(range.data());
  const std::uintptr_t last = first + range.size();
  std::vector<Mapping> found;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    std::string access;
    std::string unused;
    Mapping mapping{};
    std::istringstream fields(line);
    fields >> std::hex >> start >> dash >> end >> access >> unused >> unused >> std::dec >> mapping.inode >> std::ws;
    if (end <= first || start >= last) continue;
    std::getline(fields, mapping.path);
    mapping.bytes = std::min(end, last) - std::max(start, first);
    mapping.is_shared = access.ends_with('s');
    found.push_back(std::move(mapping));
  }
  return found;
}

}  // namespace railyard
