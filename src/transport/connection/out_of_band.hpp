#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace railyard {

/// The out-of-band channel: messages between any two PEs, by which they set connections up and take them down.
/// It uses none of those connections. Messages arrive once and in order. Nothing blocks, and they move only in
/// progress().
class OutOfBand {
 public:
  using Deliver = std::function<void(int from, std::string_view message)>;

  virtual ~OutOfBand() = default;

  virtual void send(int pe, std::string message) = 0;

  /// `deliver` may send. True if a message arrived.
  virtual bool progress(const Deliver& deliver) = 0;

  /// Whether that PE has yet to acknowledge a message.
  virtual bool awaits_ack(int pe) const = 0;

  /// Whether that PE has answered before, and now only its kernel does for it, as when it is stopped in a debugger.
  /// This alone may block, for a few seconds.
  virtual bool only_machine_answers(int /*pe*/) { return false; }

  /// For error messages: where messages to that PE go.
  virtual std::string describe(int pe) const = 0;
};

}  // namespace railyard
