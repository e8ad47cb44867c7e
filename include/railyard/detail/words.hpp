#pragma once

// Typed values as the 4- and 8-byte words that atomics and requests carry.

#include <railyard/detail/abi.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <railyard/types.hpp>
#include <type_traits>

namespace railyard::detail {

/// Keeps an argument out of template deduction, so that p(pointer_to_long, 1, pe) compiles.
template <class T>
using Given = std::type_identity_t<T>;

template <std::size_t Bytes>
using Unsigned = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t, std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

/// A type that one load or store moves whole.
template <class T>
concept Scalar = std::is_trivially_copyable_v<T> && sizeof(T) <= 8 && sizeof(T) == alignof(T);

template <class T>
concept AtomicType = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <class To, class From>
RAILYARD_ANYWHERE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

template <Scalar T>
RAILYARD_ANYWHERE Unsigned<sizeof(T)> to_word(T value) {
  return same_bits<Unsigned<sizeof(T)>>(value);
}

template <Scalar T>
RAILYARD_ANYWHERE T from_word(std::uint64_t word) {
  return same_bits<T>(static_cast<Unsigned<sizeof(T)>>(word));
}

/// Atomic's members, in its order, and then those that the typed calls derive.
enum class WordOp : std::uint8_t {
  set = RAILYARD_WORD_SET,
  add = RAILYARD_WORD_ADD,
  bit_and = RAILYARD_WORD_AND,
  bit_or = RAILYARD_WORD_OR,
  bit_xor = RAILYARD_WORD_XOR,
  add_float = RAILYARD_WORD_ADD_FLOAT,
  compare_swap = RAILYARD_WORD_COMPARE_SWAP,
  load = RAILYARD_WORD_LOAD
};

struct WordUpdate {
  WordOp op;
  std::uint8_t width;
  std::uint64_t operand;
  std::uint64_t expected;
};

template <AtomicType T>
RAILYARD_ANYWHERE WordUpdate update_of(Atomic op, T value) {
  const bool adds_floats = op == Atomic::add && std::is_floating_point_v<T>;
  return {adds_floats ? WordOp::add_float : static_cast<WordOp>(op), sizeof(T), to_word(value), 0};
}

template <AtomicType T>
RAILYARD_ANYWHERE WordUpdate compare_swap_of(T expected, T desired) {
  return {WordOp::compare_swap, sizeof(T), to_word(desired), to_word(expected)};
}

template <AtomicType T>
RAILYARD_ANYWHERE WordUpdate load_of() {
  return {WordOp::load, sizeof(T), 0, 0};
}

/// The word that an update leaves behind.
template <class Word>
RAILYARD_ANYWHERE Word updated(Word old, WordUpdate update) {
  using Float = std::conditional_t<sizeof(Word) == 4, float, double>;
  const auto operand = static_cast<Word>(update.operand);
  switch (update.op) {
    case WordOp::set: return operand;
    case WordOp::add: return old + operand;
    case WordOp::bit_and: return old & operand;
    case WordOp::bit_or: return old | operand;
    case WordOp::bit_xor: return old ^ operand;
    case WordOp::add_float: return to_word(from_word<Float>(old) + from_word<Float>(operand));
    case WordOp::compare_swap: return old == static_cast<Word>(update.expected) ? operand : old;
    case WordOp::load: break;
  }
  return old;
}

/// Applies an update with the CPU's atomics and returns the old word.
template <class Word>
inline Word update_on_cpu(Word* word, WordUpdate update) {
  const auto operand = static_cast<Word>(update.operand);
  switch (update.op) {
    case WordOp::set: return __atomic_exchange_n(word, operand, __ATOMIC_ACQ_REL);
    case WordOp::add: return __atomic_fetch_add(word, operand, __ATOMIC_ACQ_REL);
    case WordOp::load: return __atomic_load_n(word, __ATOMIC_ACQUIRE);
    default: break;
  }
  Word old = __atomic_load_n(word, __ATOMIC_ACQUIRE);
  for (;;) {
    // A compare-and-swap that fails must not store: a lock's holder may be releasing it with a plain put.
    const Word next = updated(old, update);
    if (next == old || __atomic_compare_exchange_n(word, &old, next, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
      return old;
    }
  }
}

template <class T>
RAILYARD_ANYWHERE bool holds(T value, Compare compare, T reference) {
  switch (compare) {
    case Compare::eq: return value == reference;
    case Compare::ne: return value != reference;
    case Compare::gt: return value > reference;
    case Compare::ge: return value >= reference;
    case Compare::lt: return value < reference;
    case Compare::le: break;
  }
  return value <= reference;
}

/// As memmove, for memory that another PE may be reading. AddressSanitizer's memmove goes byte by byte, which would
/// tear words, but it leaves memcpy to the C library.
inline void move_bytes(void* to, const void* from, std::size_t bytes) {
  const bool overlaps =
      reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from) + bytes < 2 * bytes;
  overlaps ? std::memmove(to, from, bytes) : std::memcpy(to, from, bytes);
}

}  // namespace railyard::detail
