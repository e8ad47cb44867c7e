#pragma once

#include <algorithm>
#include <numeric>
#include <railyard/host.hpp>
#include <railyard/stream.hpp>
#include <vector>

#include "runtime/pe/kernels.hpp"

namespace railyard::on_pe {

inline int next_pe() { return (my_pe() + 1) % n_pes(); }
inline int previous_pe() { return (my_pe() + n_pes() - 1) % n_pes(); }

/// An allocation that the host reaches by put and get alone, as it must on a GPU. Making one is collective.
template <class T>
class Symmetric {
 public:
  explicit Symmetric(std::size_t count = 1) : Symmetric(std::vector<T>(count)) {}

  explicit Symmetric(const std::vector<T>& values) : data_(allocate<T>(values.size())), count_(values.size()) {
    fill(values);
    barrier();
  }

  Symmetric(const Symmetric&) = delete;
  Symmetric& operator=(const Symmetric&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): ending the PE is how a test fails here
  ~Symmetric() {
    if (std::uncaught_exceptions() == 0) deallocate(data_);
  }

  operator T*() const { return data_; }
  T* operator->() const { return data_; }
  T* data() const { return data_; }

  void fill(const std::vector<T>& values) const { put(data_, values.data(), values.size(), my_pe()); }

  std::vector<T> values() const {
    std::vector<T> copy(count_);
    get(copy.data(), data_, count_, my_pe());
    return copy;
  }

  T value() const { return values().front(); }

 private:
  T* data_;
  std::size_t count_;
};

/// Waits for this PE's kernels, and then for all PEs and their operations.
inline void settle() {
  synchronize();
  barrier();
}

/// 1, 2, 3 and so on.
inline std::vector<Word> counting(std::size_t count) {
  std::vector<Word> words(count);
  std::iota(words.begin(), words.end(), 1);
  return words;
}

/// Never 0, and with a period that no buffer size shares.
inline std::vector<unsigned char> pattern(std::size_t bytes, int seed) {
  std::vector<unsigned char> values(bytes);
  for (std::size_t i = 0; i < bytes; ++i) values[i] = (i + seed * 17) % 251 + 1;
  return values;
}

}  // namespace railyard::on_pe
