#include "runtime/diagnosis/waiters.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace railyard {
namespace {

std::string sized_field(const std::string& bytes) { return to_bytes(bytes.size()) + bytes; }

std::string take_field(std::string_view& message) {
  const auto size = from_bytes<std::size_t>(message.substr(0, sizeof(std::size_t)));
  std::string field(message.substr(sizeof size, size));
  message.remove_prefix(sizeof size + field.size());
  return field;
}

}  // namespace

void Waiters::add(const Waiters& like) {
  const Numbers& more = like.numbers;
  numbers.count += more.count;
  numbers.seconds = std::max(numbers.seconds, more.seconds);
  numbers.first = std::min(numbers.first, more.first);
  numbers.last = std::max(numbers.last, more.last);
  numbers.first_offset = std::min(numbers.first_offset, more.first_offset);
  numbers.last_offset = std::max(numbers.last_offset, more.last_offset);
}

std::string to_message(const PeWaits& waits) {
  std::string message = sized_field(to_bytes(waits.unlisted)) + sized_field(to_bytes(waits.held));
  for (const Waiters& each : waits.waiters) {
    for (const std::string& field :
         {to_bytes(each.numbers), each.call, each.object, each.state, each.site, to_bytes(each.members)}) {
      message += sized_field(field);
    }
  }
  return message;
}

PeWaits waits_in_message(std::string_view message) {
  PeWaits waits;
  waits.unlisted = from_bytes<std::uint64_t>(take_field(message));
  waits.held = vector_from_bytes<PeWaits::HeldLock>(take_field(message));
  while (!message.empty()) {
    Waiters& each = waits.waiters.emplace_back();
    each.numbers = from_bytes<Waiters::Numbers>(take_field(message));
    for (std::string* const text : {&each.call, &each.object, &each.state, &each.site}) *text = take_field(message);
    each.members = vector_from_bytes<int>(take_field(message));
  }
  return waits;
}

}  // namespace railyard
