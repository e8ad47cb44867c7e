#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

namespace railyard {

/// Where the program has called the library. It is cheap to take, and is looked up only for a report.
class CallSite {
 public:
  /// Set by an interpreter, whose programs have lines and no addresses. It may have to wait for a lock.
  static inline std::atomic<std::string (*)()> interpreters_lines = nullptr;

  static CallSite here();

  /// For a call that may not wait at all. It leaves an interpreter alone, and is then empty.
  static CallSite here_if_cheap() { return interpreters_lines == nullptr ? here() : CallSite(); }

  /// The file and up to three addresses, innermost first, as addr2line takes them; or those lines. Empty if unknown.
  std::string text() const;

 private:
  std::array<void*, 20> frames_{};
  std::string lines_;
};

/// As in "solver 0x4010": the file that holds an address of this process, and the address there. Empty if none does.
std::string place_in_program(std::uintptr_t address);

}  // namespace railyard
