#pragma once

// The arithmetic of a reduction: to[i] = source(0)[i] (op) source(1)[i] (op) ..., in one pass over memory. The first
// source is the caller's own.

#include <railyard/detail/arithmetic.hpp>
#include <railyard/device/groups.hpp>
#include <railyard/device/target/coalesced_copy.hpp>

namespace railyard::detail {

/// The caller sees its own stores with no acquire. Only RAILYARD_CHAOS tells the two loads apart.
template <class T>
RAILYARD_DEVICE T load_source(const T* from, int source) {
  return source == 0 ? *from : target::load_cached(from);
}

/// From element `first` on.
template <bool AllAreOwn, class T, class Source, class Reduction>
RAILYARD_DEVICE void combine_elements(T* to, std::size_t first, std::size_t count, int sources, Source source,
                                      Reduction reduction, target::Lane lane) {
  using Sum = Accumulator<T, Reduction>;
  target::for_each_index(count - first, lane, [&](std::size_t index) {
    const auto element = [&](int from) {
      return static_cast<Sum>(load_source(static_cast<const T*>(source(from)) + first + index, AllAreOwn ? 0 : from));
    };
    Sum sum = element(0);
    RAILYARD_ROLLED
    for (int from = 1; from < sources; ++from) sum = reduction(sum, element(from));
    to[first + index] = static_cast<T>(sum);
  });
}

/// The running results for 16 bytes of elements.
template <class T, class Reduction>
class VectorSum {
 public:
  using Bits = decltype(target::Unit<16>::bits);

  RAILYARD_DEVICE void add(Bits vector, bool is_first, bool counts, Reduction reduction) {
    RAILYARD_UNROLLED
    for (unsigned k = 0; k < kElements; ++k) {
      const auto element = static_cast<Sum>(from_word<T>(static_cast<std::uint64_t>(vector >> k * kBits)));
      const Sum sum = is_first ? element : reduction(sums_[k], element);
      sums_[k] = counts ? sum : sums_[k];
    }
  }

  RAILYARD_DEVICE Bits bits() const {
    Bits vector = 0;
    RAILYARD_UNROLLED
    for (unsigned k = 0; k < kElements; ++k) vector |= Bits{to_word(static_cast<T>(sums_[k]))} << k * kBits;
    return vector;
  }

 private:
  using Sum = Accumulator<T, Reduction>;
  static constexpr unsigned kElements = sizeof(Bits) / sizeof(T);
  static constexpr unsigned kBits = 8 * sizeof(T);

  Sum sums_[kElements]{};
};

/// A lane has `InFlight` loads of 16 bytes in flight: a vector from each of `Parts` parts of the range, in each of
/// several sources. Returns how many elements that covers.
template <unsigned Parts, unsigned InFlight = 4, class T, class Source, class Reduction>
RAILYARD_DEVICE std::size_t combine_vectors(T* to, std::size_t count, int sources, Source source, Reduction reduction,
                                            target::Lane lane) {
  using Vector = target::Unit<16>;
  constexpr int kAtOnce = InFlight / Parts;
  constexpr std::size_t kLongest = 1U << 30;  // so that an index takes one register
  const std::size_t whole = count * sizeof(T) / sizeof(Vector) / Parts;
  const auto length = static_cast<unsigned>(whole < kLongest ? whole : kLongest);
  target::for_each_index(length, lane, [&](unsigned index) {
    VectorSum<T, Reduction> sums[Parts];
    RAILYARD_ROLLED
    for (int first = 0; first < sources; first += kAtOnce) {
      decltype(Vector::bits) held[kAtOnce][Parts];
      RAILYARD_UNROLLED
      for (int k = 0; k < kAtOnce; ++k) {
        // Past the last source it loads the caller's own again, which needs no branch between the loads.
        const int number = first + k < sources ? first + k : 0;
        const auto* const from = static_cast<const Vector*>(source(number)) + index;
        RAILYARD_UNROLLED
        for (unsigned part = 0; part < Parts; ++part) held[k][part] = load_source(from + part * length, number).bits;
      }
      bool is_first = first == 0;
      if constexpr (InFlight == 4) {
        // This changes no bit, but the first sums now need all four loads. Else nvcc starts them before the last load.
        const auto all = static_cast<unsigned>(held[1][0] & held[kAtOnce / 2][Parts - 1] & held[kAtOnce - 1][0]);
        const std::uint64_t none = all & target::opaque(sources) >> 31;
        if (Parts == 1) held[0][0] ^= (none << 32 | none) | decltype(Vector::bits){none << 32 | none} << 64;
        if (Parts != 1) is_first = first == static_cast<int>(none);
      }
      RAILYARD_UNROLLED
      for (int k = 0; k < kAtOnce; ++k) {
        RAILYARD_UNROLLED
        for (unsigned part = 0; part < Parts; ++part) {
          sums[part].add(held[k][part], k == 0 && is_first, k == 0 || first + k < sources, reduction);
        }
      }
    }
    RAILYARD_UNROLLED
    for (unsigned part = 0; part < Parts; ++part) {
      reinterpret_cast<Vector*>(to)[index + part * length].bits = sums[part].bits();
    }
  });
  return std::size_t{length} * Parts * sizeof(Vector) / sizeof(T);
}

/// Vectors are faster, but take more registers. `own_elements` are all of the caller's own storing.
enum class Combining : std::uint8_t { own_elements, elements, vectors, two_vectors };

/// One lane's part. All sources are aligned as the first is.
template <Combining How, class T, class Source, class Reduction>
RAILYARD_DEVICE void combine_sources(T* to, std::size_t count, int sources, Source source, Reduction reduction,
                                     target::Lane lane) {
  std::size_t done = 0;
  if constexpr (How > Combining::elements && sizeof(T) >= 2 && Scalar<T> && std::is_default_constructible_v<T>) {
    // A vector of short elements has eight running results.
    constexpr unsigned kParts = sizeof(T) == 2 || How == Combining::two_vectors ? 1 : 2;
    // Two loads in flight keep up with a NIC.
    constexpr unsigned kInFlight = How == Combining::vectors ? 4 : 2;
    if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(source(0))) % 16 == 0) {
      done = combine_vectors<kParts, kInFlight>(to, count, sources, source, reduction, lane);
    }
  }
  combine_elements<How == Combining::own_elements>(to, done, count, sources, source, reduction, lane);
}

}  // namespace railyard::detail
