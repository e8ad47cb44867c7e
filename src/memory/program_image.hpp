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

  /// Gives each variable a second address in `twin`, which is untouched shared memory of the image's size. Constants
  /// are copied there. Other threads must not write variables meanwhile. They outlive the twin's mapping, and the
  /// child of a fork gets its own.
  void share_with(std::byte* alias) const;

 private:
  std::span<std::byte> bytes_;
  std::vector<std::span<std::byte>> readable_;
  std::vector<std::span<std::byte>> writable_;
};

}  // namespace railyard
