#pragma once

#include <gmock/gmock.h>

#include <railyard/error.hpp>
#include <string>

#include "topology/formats/machine_file.hpp"
#include "topology/formats/snapshot.hpp"

namespace railyard {

inline void PrintTo(const BusId& bus, std::ostream* stream) { *stream << to_string(bus); }
inline void PrintTo(const Machine& machine, std::ostream* stream) { *stream << write_snapshot(machine); }

}  // namespace railyard

namespace railyard::test {

inline BusId at(std::string_view text) { return parse_bus_id(text).value(); }

/// A snapshot from the keys after "railyard".
inline Machine snapshot(const std::string& keys) { return read_machine(R"({"railyard": 1, )" + keys + "}", "m.json"); }

/// The usage error that reading the text gives.
inline std::string refusal_of(const std::string& text) {
  try {
    read_machine(text, "file");
  } catch (const Error& error) {
    return error.kind() == ErrorKind::usage ? error.what() : "not a usage error";
  }
  return "accepted";
}

inline std::string repeated(const std::string& text, std::size_t times) {
  std::string result;
  for (std::size_t i = 0; i < times; ++i) result += text;
  return result;
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  EXPECT_THAT(text, testing::HasSubstr(from));
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace railyard::test
