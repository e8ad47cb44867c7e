#pragma once

#include <span>

#include "base/fifo.hpp"
#include "transport/own_heap.hpp"

namespace railyard {

/// Work in flight, which is retired in the order that it started, and the staging memory that it holds.
class Completions {
 public:
  struct Step {
    const std::uint64_t* counter;
    std::uint64_t mark;  ///< The step is done when the counter reaches this.
    void* copy_to = nullptr;
    std::span<const std::byte> copy_from;
    bool flushes = false;  ///< A NIC has written to the heap, and kernels are to read it.
  };

  Completions(std::span<std::byte> staging, OwnHeap& heap) : staging_(staging), heap_(heap) {}

  /// Null while there is no room. The memory is held until the next step that is added is retired.
  std::byte* stage(std::size_t bytes);

  void add(const Step& step) { steps_.push_back({step, staged_}); }

  /// Stands for all steps so far.
  std::uint64_t ticket() const { return retired_ + steps_.size(); }
  bool is_done(std::uint64_t ticket) const { return retired_ >= ticket; }

  /// True if any step was done.
  bool retire();

 private:
  struct Entry {
    Step step;
    std::uint64_t staged;
  };

  std::span<std::byte> staging_;
  OwnHeap& heap_;
  Fifo<Entry> steps_;
  std::uint64_t retired_ = 0;
  std::uint64_t staged_ = 0;
  std::uint64_t unstaged_ = 0;
};

}  // namespace railyard
