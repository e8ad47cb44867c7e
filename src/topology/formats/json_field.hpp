#pragma once

#include <cstddef>
#include <initializer_list>
#include <limits>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace railyard {

/// A JSON value with its path in the file, so that errors can name it. It accepts what people type by hand: keys in any
/// letter case, numbers in quotes, and null for a value left out.
class JsonField {
 public:
  /// Accepts comments. Refuses repeated keys and deep nesting.
  static JsonField parse(std::string_view text, const std::string& source);

  explicit operator bool() const;
  JsonField operator[](std::string_view key) const;

  /// Refuses the object if it lacks the key.
  JsonField required(std::string_view key) const;

  /// None if it is absent.
  std::vector<JsonField> items(std::size_t limit) const;

  /// The paths of the keys that are not in `known`.
  std::vector<std::string> other_keys(std::initializer_list<std::string_view> known) const;

  /// Empty if it is absent.
  std::string text() const;
  std::optional<double> number(double highest) const;
  std::optional<int> integer(int lowest = 0, int highest = std::numeric_limits<int>::max()) const;
  bool flag(bool absent) const;
  bool is_list() const;

  const std::string& place() const { return place_; }
  [[noreturn]] void refuse(std::string_view reason) const;
  [[noreturn]] void expected(std::string_view what) const;

 private:
  struct File;
  JsonField(std::shared_ptr<const File> file, const nlohmann::json* value, std::string place);
  std::string place_of(std::string_view key) const;

  std::shared_ptr<const File> file_;
  const nlohmann::json* value_;
  std::string place_;
};

}  // namespace railyard
