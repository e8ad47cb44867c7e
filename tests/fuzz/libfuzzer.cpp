// The program of scripts/fuzz. FUZZ_HARNESS names the harness, and FUZZ_FOLDER where its seeds and words go.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "base/error.hpp"
#include "fuzz/harness.hpp"

namespace {

railyard::fuzz::Harness chosen;

std::string required_variable(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr) railyard::fail(railyard::ErrorKind::usage, "set {}", name);
  return value;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  using namespace railyard::fuzz;
  const std::vector<Harness> harnesses = all_harnesses();
  const auto found = std::ranges::find(harnesses, required_variable("FUZZ_HARNESS"), &Harness::name);
  if (found == harnesses.end()) railyard::fail(railyard::ErrorKind::usage, "FUZZ_HARNESS names no harness");
  chosen = *found;

  const std::string folder = required_variable("FUZZ_FOLDER");
  for (std::size_t i = 0; i < chosen.seeds.size(); ++i) {
    std::ofstream(fmt::format("{}/corpus/seed-{}", folder, i), std::ios::binary) << chosen.seeds[i];
  }
  std::ofstream dictionary(folder + "/words");
  for (const std::string& word : awkward_words()) {
    dictionary << '"';
    for (const unsigned char byte : word) dictionary << fmt::format("\\x{:02x}", byte);
    dictionary << "\"\n";
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen.accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
