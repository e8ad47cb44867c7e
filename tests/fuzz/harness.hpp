#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace railyard::fuzz {

/// A parser, as libFuzzer and the seeded test both drive it.
struct Harness {
  std::string name;

  /// Throws an Error if it refuses the input. Any other exception is a finding.
  void (*parse)(std::string_view input);

  /// Inputs that it accepts.
  std::vector<std::string> seeds;

  bool accepts(std::string_view input) const;
};

Harness snapshot_harness();
Harness nccl_xml_harness();
Harness smi_matrix_harness();
Harness settings_harness();
Harness bootstrap_harness();
Harness trace_harness();

std::vector<Harness> all_harnesses();

/// Values at the edges of what the parsers take, to put in the place of a seed's own.
std::vector<std::string> awkward_words();

inline void require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error("it does not hold that " + what);
}

}  // namespace railyard::fuzz
