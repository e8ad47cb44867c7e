#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace railyard {

/// Where the program has called the library. It is cheap to take, and is looked up only for a report.
class CallSite {
 public:
  static CallSite here();

  /// The file and up to three addresses, innermost first, as addr2line takes them. Empty if unknown.
  std::string text() const;

 private:
  std::array<void*, 20> frames_{};
};

/// As in "solver 0x4010": the file that holds an address of this process, and the address there. Empty if none does.
std::string place_in_program(std::uintptr_t address);

}  // namespace railyard
