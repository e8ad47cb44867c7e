#include "topology/formats/json_field.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "topology/model/limits.hpp"

namespace railyard {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kLongestQuote = 200;

std::string plain_key(std::string_view key) { return lowercase(trim(key)); }

/// A SAX pass that checks limits and repeated keys before parsing. nlohmann's parser callback could do that, but takes
/// quadratic time on long lists.
class JsonChecker : public Json::json_sax_t {
 public:
  explicit JsonChecker(const std::string& source) : source_(source) {}

  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(number_integer_t) override { return count(); }
  bool number_unsigned(number_unsigned_t) override { return count(); }
  bool number_float(number_float_t, const string_t&) override { return count(); }
  bool string(string_t&) override { return count(); }
  bool binary(binary_t&) override { return count(); }
  bool start_object(std::size_t) override { return enter(); }
  bool start_array(std::size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    Level& level = levels_.back();
    level.key = plain_key(name);
    if (!level.keys.insert(level.key).second) refuse("this key is given twice");
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    const std::string_view text = error.what();
    fail(ErrorKind::usage, "{}: {}", source_, text.substr(text.find("] ") + 2, kLongestQuote));
  }

 private:
  struct Level {
    std::set<std::string> keys;
    std::string key;
    std::size_t values = 0;
  };

  bool count() {
    if (!levels_.empty()) ++levels_.back().values;
    if (++values_ > kMaxJsonValues) refuse(fmt::format("more values than the limit of {}", kMaxJsonValues));
    return true;
  }

  bool enter() {
    count();
    if (levels_.size() == kMaxNesting) refuse(fmt::format("nested deeper than the limit of {} levels", kMaxNesting));
    levels_.emplace_back();
    return true;
  }

  bool leave() {
    levels_.pop_back();
    return true;
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    std::string place;
    for (const Level& level : levels_) {
      place += level.keys.empty() ? fmt::format("[{}]", level.values - 1) : (place.empty() ? "" : ".") + level.key;
    }
    fail(ErrorKind::usage, "{}: {}: {}", source_, place.substr(0, kLongestQuote), reason);
  }

  const std::string& source_;
  std::vector<Level> levels_;
  std::size_t values_ = 0;
};

std::optional<double> number_in(const Json& value) {
  if (value.is_number()) return value.get<double>();
  return value.is_string() ? parse_number<double>(value.get_ref<const std::string&>()) : std::nullopt;
}

}  // namespace

struct JsonField::File {
  std::string source;
  Json root;
};

JsonField::JsonField(std::shared_ptr<const File> file, const Json* value, std::string place)
    : file_(std::move(file)), value_(value), place_(std::move(place)) {}

JsonField JsonField::parse(std::string_view text, const std::string& source) {
  constexpr bool kIgnoreComments = true;
  JsonChecker checker(source);
  Json::sax_parse(text, &checker, Json::input_format_t::json, true, kIgnoreComments);
  const auto file = std::make_shared<const File>(File{source, Json::parse(text, nullptr, true, kIgnoreComments)});
  return {file, &file->root, ""};
}

JsonField::operator bool() const { return value_ != nullptr && !value_->is_null(); }

JsonField JsonField::operator[](std::string_view key) const {
  if (!*this) return {file_, nullptr, place_of(key)};
  if (!value_->is_object()) expected("an object");
  for (const auto& [name, value] : value_->get_ref<const Json::object_t&>()) {
    if (plain_key(name) == key) return {file_, &value, place_of(key)};
  }
  return {file_, nullptr, place_of(key)};
}

JsonField JsonField::required(std::string_view key) const {
  JsonField field = (*this)[key];
  if (!field) refuse(fmt::format("\"{}\" is missing", key));
  return field;
}

std::vector<JsonField> JsonField::items(std::size_t limit) const {
  if (!*this) return {};
  if (!is_list()) expected("a list");
  if (value_->size() > limit) refuse(fmt::format("{} entries are more than the limit of {}", value_->size(), limit));
  std::vector<JsonField> fields;
  fields.reserve(value_->size());
  for (const Json& item : *value_) fields.push_back({file_, &item, fmt::format("{}[{}]", place_, fields.size())});
  return fields;
}

std::vector<std::string> JsonField::other_keys(std::initializer_list<std::string_view> known) const {
  std::vector<std::string> places;
  if (!*this) return places;
  if (!value_->is_object()) expected("an object");
  for (const auto& [name, value] : value_->get_ref<const Json::object_t&>()) {
    if (std::ranges::count(known, plain_key(name)) == 0) places.push_back(place_of(name.substr(0, kLongestQuote)));
  }
  return places;
}

std::string JsonField::text() const {
  if (!*this) return {};
  if (value_->is_number()) return value_->dump();
  if (!value_->is_string()) expected("text");
  return std::string(trim(value_->get_ref<const std::string&>()));
}

std::optional<double> JsonField::number(double highest) const {
  if (!*this) return std::nullopt;
  const auto value = number_in(*value_);
  if (!value || !(*value >= 0 && *value <= highest)) expected(fmt::format("a number from 0 to {}", highest));
  return value;
}

std::optional<int> JsonField::integer(int lowest, int highest) const {
  if (!*this) return std::nullopt;
  const auto value = number_in(*value_);
  if (!value || *value != std::floor(*value) || *value < lowest || *value > highest) {
    expected(fmt::format("a whole number from {} to {}", lowest, highest));
  }
  return static_cast<int>(*value);
}

bool JsonField::flag(bool absent) const {
  if (!*this) return absent;
  if (value_->is_boolean()) return value_->get<bool>();
  const std::string word = value_->is_structured() ? "" : lowercase(text());
  if (word == "true" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "no" || word == "0") return false;
  expected("true or false");
}

bool JsonField::is_list() const { return *this && value_->is_array(); }

void JsonField::refuse(std::string_view reason) const {
  fail(ErrorKind::usage, "{}: {}: {}", file_->source, place_.empty() ? "top level" : place_, reason);
}

void JsonField::expected(std::string_view what) const {
  const std::string found = value_ == nullptr ? "nothing" : value_->dump().substr(0, kLongestQuote);
  refuse(fmt::format("expected {}, found {}", what, found));
}

std::string JsonField::place_of(std::string_view key) const {
  return fmt::format("{}{}{}", place_, place_.empty() ? "" : ".", key);
}

}  // namespace railyard
