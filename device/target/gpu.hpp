#pragma once

// What HIP and CUDA share. The rest is in hip.hpp and cuda.hpp.

#include <cstddef>
#include <cstdint>
#include <railyard/detail/words.hpp>

#define RAILYARD_DEVICE __device__ __attribute__((always_inline)) inline
#if defined(__HIPCC__)
// Merged with that of a sibling branch, a call would be put off until lanes there have stopped waiting for it.
#define RAILYARD_COLD __device__ __attribute__((noinline, nomerge)) inline
#define RAILYARD_SLOW_PATH RAILYARD_DEVICE
#define RAILYARD_STEP RAILYARD_COLD
#else
#define RAILYARD_COLD __device__ __attribute__((noinline)) inline
#define RAILYARD_SLOW_PATH RAILYARD_COLD
#define RAILYARD_STEP RAILYARD_DEVICE
#endif
#define RAILYARD_ROLLED _Pragma("unroll 1")
#define RAILYARD_UNROLLED _Pragma("unroll")

#include <railyard/device/target/coalesced_copy.hpp>

#if defined(__HIPCC__)
#include <railyard/device/target/hip.hpp>
#else
#include <railyard/device/target/cuda.hpp>
#endif

namespace railyard::target {

RAILYARD_DEVICE unsigned thread_rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
RAILYARD_DEVICE unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
RAILYARD_DEVICE unsigned block_rank() { return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z); }

RAILYARD_DEVICE void* dynamic_shared() {
  extern __shared__ uint4 railyard_dynamic_shared[];
  return railyard_dynamic_shared;
}

template <class T>
RAILYARD_DEVICE T load(const T* from) {
  return detail::same_bits<T>(load_word(global(reinterpret_cast<const detail::Unsigned<sizeof(T)>*>(from))));
}

template <class T>
RAILYARD_DEVICE void store(T* to, T value) {
  store_word(global(reinterpret_cast<detail::Unsigned<sizeof(T)>*>(to)), detail::to_word(value));
}

template <class T>
RAILYARD_DEVICE T load_cached(const T* from) {
  return *from;
}

template <class T>
RAILYARD_DEVICE void put(T* to, T value) {
  store(to, value);
}

/// `to` is aligned to 16 bytes. Each word arrives whole, but the four need not arrive together.
RAILYARD_DEVICE void put_words(std::uint64_t* to, std::uint64_t a, std::uint64_t b, std::uint64_t c, std::uint64_t d) {
  store_pair(to, a, b);
  store_pair(to + 2, c, d);
}

RAILYARD_DEVICE void put_pair(std::uint64_t* to, std::uint64_t a, std::uint64_t b) { store_pair(to, a, b); }

template <class Word>
RAILYARD_DEVICE Word update(Word* word, detail::WordUpdate change) {
  using detail::WordOp;
  word = global(word);
  const auto operand = static_cast<Word>(change.operand);
  switch (change.op) {
    case WordOp::set: return exchange(word, operand);
    case WordOp::add: return fetch_add(word, operand);
    case WordOp::bit_and: return fetch_and(word, operand);
    case WordOp::bit_or: return fetch_or(word, operand);
    case WordOp::bit_xor: return fetch_xor(word, operand);
    case WordOp::compare_swap: return compare_swap(word, static_cast<Word>(change.expected), operand);
    case WordOp::load: return load_word(word);
    case WordOp::add_float: break;
  }
  // The hardware's own floating-point adds are dropped on some kinds of fine-grained memory.
  for (Word old = load_word(word);;) {
    const Word seen = compare_swap(word, old, detail::updated(old, change));
    if (seen == old) return old;
    old = seen;
  }
}

template <class Word>
RAILYARD_DEVICE void post_update(Word* word, detail::WordUpdate change) {
  update(word, change);
}

struct PlainMemory {
  template <class Unit>
  static RAILYARD_DEVICE decltype(Unit::bits) load(const Unit* from) {
    return from->bits;
  }

  template <class Unit>
  static RAILYARD_DEVICE void store(Unit* to, decltype(Unit::bits) bits) {
    to->bits = bits;
  }
};

template <unsigned Row, unsigned InFlight, class Size>
RAILYARD_DEVICE void copy(Copy /*kind*/, void* to, const void* from, Size bytes, Lane lane) {
  copy_coalesced<Row, InFlight>(to, from, bytes, lane, PlainMemory());
}

template <class Size, class Visit>
RAILYARD_DEVICE void for_each_index(Size count, Lane lane, Visit visit) {
  RAILYARD_ROLLED
  for (Size index = lane.rank; index < count; index += lane.count) visit(index);
}

inline unsigned useful_width(unsigned on_a_gpu) { return on_a_gpu; }

/// The hardware's own doing.
struct Lockstep {
  RAILYARD_DEVICE void leave() const {}
};

RAILYARD_DEVICE void relax_once() {}

/// True about once in 64 calls: a look at host memory crosses PCIe.
RAILYARD_DEVICE bool now_and_then() { return (static_cast<std::uint32_t>(clock64()) * 2654435761U) >> 26 == 0; }

}  // namespace railyard::target
