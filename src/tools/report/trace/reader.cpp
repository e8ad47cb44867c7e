#include "tools/report/trace/reader.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace railyard::trace {
namespace {

using Json = nlohmann::json;

struct Position {
  std::uint64_t line = 1;
  std::uint64_t bytes = 0;
  std::uint64_t value_start = 0;
  bool is_past_end = false;
};

/// An input iterator that keeps the parser from buffering without bound.
class CountedBytes {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  CountedBytes() = default;
  CountedBytes(std::istream& stream, Position& position) : next_(stream), position_(&position) {}

  char operator*() const { return *next_; }

  bool operator==(const CountedBytes& end) const {
    if (position_ != nullptr) position_->is_past_end = next_ == end.next_;
    return next_ == end.next_;
  }

  CountedBytes& operator++() {
    if (*next_ == '\0') fail(ErrorKind::usage, "it has a NUL byte; a trace is JSON in UTF-8, and not compressed");
    position_->line += *next_ == '\n' ? 1 : 0;
    if (++position_->bytes > kLargestFile) fail(ErrorKind::usage, "it is larger than {} GiB", kLargestFile >> 30);
    if (position_->bytes - position_->value_start > kLongestValue)
      fail(ErrorKind::usage, "a value is longer than {} KiB", kLongestValue >> 10);
    ++next_;
    return *this;
  }

 private:
  std::istreambuf_iterator<char> next_;
  Position* position_ = nullptr;
};

template <class Value>
struct Field {
  bool is_argument;
  std::string_view key;
  Value Event::* member;
};

constexpr auto kTexts = std::to_array<Field<std::string>>({{false, "ph", &Event::phase},
                                                           {false, "cat", &Event::category},
                                                           {false, "name", &Event::name},
                                                           {true, "rail", &Event::rail},
                                                           {true, "team", &Event::team},
                                                           {true, "job", &Event::job}});
constexpr auto kTimes =
    std::to_array<Field<std::optional<double>>>({{false, "ts", &Event::time}, {false, "dur", &Event::duration}});
constexpr auto kCounts = std::to_array<Field<std::optional<std::uint64_t>>>({{false, "pid", &Event::pe},
                                                                             {false, "tid", &Event::thread},
                                                                             {true, "peer", &Event::peer},
                                                                             {true, "bytes", &Event::bytes},
                                                                             {true, "offset", &Event::offset},
                                                                             {true, "events", &Event::events},
                                                                             {true, "pes", &Event::pes}});

bool is_railyards(const Event& event) {
  constexpr auto kCategories =
      std::to_array<std::string_view>({"transfer", "wait", "collective", "network", "failover", "dropped", "written"});
  return event.phase == "E" || (event.phase == "M" && (event.name == "railyard_job" || event.name == "process_name")) ||
         std::ranges::count(kCategories, event.category) != 0;
}

class EventReader final : public nlohmann::json_sax<Json> {
 public:
  EventReader(Position& position, const std::function<void(const Event&)>& take) : position_(position), take_(take) {}

  bool has_met_events() const { return has_met_events_; }
  std::uint64_t passed_over() const { return passed_over_; }

  bool null() override { return other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool binary(binary_t& /*value*/) override { return other_value(); }
  bool number_integer(number_integer_t value) override { return number(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override { return number(static_cast<double>(value)); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return number(value); }

  bool string(string_t& value) override {
    std::string* const text = field_in(kTexts);
    if (text == nullptr) return other_value();
    *text = value;
    return moved_on();
  }

  bool key(string_t& name) override {
    key_ = name;
    return moved_on();
  }

  bool start_object(std::size_t /*size*/) override {
    if (inside() == Part::list) {
      event_ = {};
      fault_.clear();
      return enter(Part::event);
    }
    other_value();
    if (path_.empty()) return enter(Part::file);
    return enter(inside() == Part::event && key_ == "args" ? Part::arguments : Part::other);
  }

  bool start_array(std::size_t /*size*/) override {
    other_value();
    const bool is_list = path_.empty() || (inside() == Part::file && key_ == "traceEvents");
    has_met_events_ |= is_list;
    return enter(is_list ? Part::list : Part::other);
  }

  bool end_object() override {
    if (inside() == Part::event && is_railyards(event_)) {
      if (!fault_.empty() && (!event_.category.empty() || event_.name == "railyard_job"))
        throw Error(ErrorKind::usage, fault_);
      take_(event_);
    } else if (inside() == Part::event && event_.phase != "M") {
      ++passed_over_;
    }
    return end_array();
  }

  bool end_array() override {
    path_.pop_back();
    return moved_on();
  }

  bool parse_error(std::size_t /*place*/, const std::string& /*token*/, const Json::exception& error) override {
    if (position_.is_past_end && has_met_events_)
      fail(ErrorKind::usage, "it is cut short; copy it again, once the job has written it");
    constexpr std::size_t kLongestReason = 120;
    const std::string_view what = error.what();
    const std::size_t reason = what.find(" - ");
    fail(ErrorKind::usage, "it is not JSON in UTF-8: {}",
         what.substr(reason != std::string_view::npos ? reason + 3 : what.find(' ') + 1, kLongestReason));
  }

 private:
  enum class Part : std::uint8_t { other, file, list, event, arguments };

  Part inside() const { return path_.empty() ? Part::other : path_.back(); }

  bool enter(Part part) {
    if (path_.size() == kDeepestNesting) fail(ErrorKind::usage, "it nests more than {} deep", kDeepestNesting);
    path_.push_back(part);
    return moved_on();
  }

  bool moved_on() {
    position_.value_start = position_.bytes;
    return true;
  }

  template <class Value, std::size_t N>
  Value* field_in(const std::array<Field<Value>, N>& fields) {
    for (const Field<Value>& field : fields) {
      if (inside() == (field.is_argument ? Part::arguments : Part::event) && field.key == key_)
        return &(event_.*field.member);
    }
    return nullptr;
  }

  bool number(double value) {
    constexpr double kLargest = 1e15;  // a double holds every whole number below it
    std::optional<double>* const time = field_in(kTimes);
    std::optional<std::uint64_t>* const count = field_in(kCounts);
    if (time != nullptr && std::abs(value) < kLargest) {
      *time = value;
    } else if (count != nullptr && value >= 0 && value < kLargest && value == std::floor(value)) {
      *count = static_cast<std::uint64_t>(value);
    } else {
      return other_value();
    }
    return moved_on();
  }

  /// Whether a wrong value matters is known only once the event has ended.
  bool other_value() {
    if (inside() == Part::list) fail(ErrorKind::usage, "an event is not an object");
    const char* const wanted = field_in(kTexts) != nullptr    ? "a string"
                               : field_in(kTimes) != nullptr  ? "a number below 1e15"
                               : field_in(kCounts) != nullptr ? "a whole number from 0 to 1e15"
                                                              : nullptr;
    if (wanted != nullptr) fault_ = fmt::format("\"{}\" must be {}", key_, wanted);
    return moved_on();
  }

  Position& position_;
  const std::function<void(const Event&)>& take_;
  std::vector<Part> path_;
  std::string key_;
  Event event_;
  std::string fault_;
  bool has_met_events_ = false;
  std::uint64_t passed_over_ = 0;
};

}  // namespace

std::uint64_t read_events(std::istream& json, const std::string& file, const std::function<void(const Event&)>& take) {
  constexpr int kFirstByteOfGzip = 0x1f;
  if (json.peek() == kFirstByteOfGzip) fail(ErrorKind::usage, "{} is compressed; unpack it with gunzip", file);
  Position position;
  EventReader reader(position, take);
  try {
    Json::sax_parse(CountedBytes(json, position), CountedBytes(), &reader);
  } catch (const Error& error) {
    fail(ErrorKind::usage, "{}, line {}: {}", file, position.line, error.what());
  }
  if (!reader.has_met_events())
    fail(ErrorKind::usage, "{} has no \"traceEvents\"; name a file that RAILYARD_TRACE has written", file);
  return reader.passed_over();
}

}  // namespace railyard::trace
