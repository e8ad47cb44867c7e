#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace railyard {

/// A queue for the data path. Unlike std::deque it allocates nothing while empty, and nothing once it has grown.
template <class T>
class Fifo {
 public:
  bool empty() const { return first_ == end_; }
  std::size_t size() const { return end_ - first_; }

  T& operator[](std::size_t index) { return slots_[(first_ + index) & mask_]; }
  const T& operator[](std::size_t index) const { return slots_[(first_ + index) & mask_]; }
  T& front() { return (*this)[0]; }
  T& back() { return (*this)[size() - 1]; }

  void push_back(const T& value) {
    if (size() == capacity_) [[unlikely]]
      grow();
    slots_[end_++ & mask_] = value;
  }

  void pop_front() { ++first_; }
  void pop_back() { --end_; }

 private:
  void grow() {
    std::vector<T> larger(std::max<std::size_t>(4, 2 * capacity_));
    for (std::size_t index = 0; index < size(); ++index) larger[index] = (*this)[index];
    end_ = size();
    first_ = 0;
    slots_ = std::move(larger);
    capacity_ = slots_.size();
    mask_ = capacity_ - 1;
  }

  std::vector<T> slots_;
  std::size_t capacity_ = 0;
  std::size_t mask_ = 0;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

}  // namespace railyard
