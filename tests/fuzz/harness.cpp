#include "fuzz/harness.hpp"

#include <railyard/error.hpp>

namespace railyard::fuzz {

bool Harness::accepts(std::string_view input) const {
  try {
    parse(input);
    return true;
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::usage || error.kind() == ErrorKind::remote, "a refusal blames the input");
    require(*error.what() != '\0', "a refusal gives a reason");
    return false;
  }
}

std::vector<Harness> all_harnesses() {
  return {snapshot_harness(), nccl_xml_harness(),  smi_matrix_harness(),
          settings_harness(), bootstrap_harness(), trace_harness()};
}

std::vector<std::string> awkward_words() {
  return {"0",     "-1",    "-0.0",       "255",        "256",         "1023",
          "16383", "65536", "2147483647", "2147483648", "-2147483648", "18446744073709551616",
          "1e308", "1e999", "1e-320",     "0.5",        "nan",         "inf",
          "0x",    "null",  "true",       "[]",         "{}",          "ffffffff:ff:1f.7",
          "auto",  "&#0;",  "&#xd800;",   "\\u0000",    "\xff",        "\xc3\xa9"};
}

}  // namespace railyard::fuzz
