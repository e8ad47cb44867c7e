#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace railyard {

/// The pages of the executable that hold its variables; not those of shared libraries.
class ProgramImage {
 public:
  ProgramImage();

  std::span<std::byte> bytes() const { return bytes_; }

  /// Makes the program's global variables symmetric, by mapping each a second time in `alias`: untouched shared memory
  /// of the image's size. Constants are copied there. Other threads must not write variables meanwhile. The variables
  /// stay valid after `alias` is unmapped, and a forked child gets a private copy.
  void share_with(std::byte* alias) const;

 private:
  std::span<std::byte> bytes_;
  std::vector<std::span<std::byte>> readable_;
  std::vector<std::span<std::byte>> writable_;
};

}  // namespace railyard
