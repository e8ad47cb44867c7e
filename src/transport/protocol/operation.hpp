#pragma once

#include <array>

#include "transport/protocol/completions.hpp"

namespace railyard {

/// One operation on one peer, as a value, so that it can wait in a list until it can start.
struct Operation {
  enum class Kind : std::uint8_t {
    put,        ///< `bytes` from `local`. The flag is raised when that source may be reused.
    put_value,  ///< `bytes` from `value`.
    get,        ///< `bytes` to `local`.
    atomic,     ///< `word_op` on `bytes`, with the operand and the expected word in `value`.
    notify,     ///< A sync's flag: a put_value that no quiet waits for.
    flush,      ///< Makes the next checkpoint wait until all earlier updates are in the target's memory.
    checkpoint  ///< Raises the flag once the earlier operations are complete.
  };

  WordUpdate update() const { return {word_op, static_cast<std::uint8_t>(bytes), value[0], value[1]}; }

  Kind kind = Kind::checkpoint;
  WordOp word_op = WordOp::set;
  bool is_signal = false;     ///< For a put_value or an atomic: it lands after all earlier updates.
  bool holds_source = false;  ///< For a put: some of what has started still reads from `local`.
  std::uint64_t remote = 0;
  std::size_t bytes = 0;
  std::size_t started = 0;  ///< Of those bytes.
  Local local;
  std::array<std::uint64_t, 2> value{};
  void* old_word = nullptr;  ///< For an atomic that fetches. It takes 8 bytes.
  CompletionFlag flag;
  std::uint64_t fences = 0;  ///< How many fences its queue had seen before it.
};

}  // namespace railyard
