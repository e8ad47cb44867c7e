#pragma once

#include <cstddef>

namespace railyard {

// What a topology file may hold. docs/formats.md states them.
constexpr std::size_t kMaxFileBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxNesting = 64;
constexpr std::size_t kMaxJsonValues = std::size_t{1} << 21;
constexpr std::size_t kMaxGpus = 256;
constexpr std::size_t kMaxNics = 1024;
constexpr std::size_t kMaxPorts = 255;
constexpr std::size_t kMaxGids = 4096;
constexpr std::size_t kMaxGidsInAll = 65536;
constexpr std::size_t kMaxNumaNodes = 1024;
constexpr std::size_t kMaxPciDevices = 16384;

}  // namespace railyard
