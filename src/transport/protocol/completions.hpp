#pragma once

#include <span>

#include "base/fifo.hpp"
#include "transport/own_heap.hpp"

namespace railyard {

/// A word that a kernel or a host thread polls, and the value that tells it that its operations are complete.
struct CompletionFlag {
  std::uint64_t* word = nullptr;  ///< Null if nobody waits.
  std::uint64_t value = 1;

  void raise() const {
    if (word != nullptr) __atomic_store_n(word, value, __ATOMIC_RELEASE);
  }

  bool is_raised() const { return __atomic_load_n(word, __ATOMIC_ACQUIRE) >= value; }
};

/// What is left to do when operations in flight complete, as steps that run in the order in which they were added.
class Completions {
 public:
  struct Step {
    const std::uint64_t* counter = nullptr;  ///< Unless null, the step waits until this reaches `mark`.
    std::uint64_t mark = 0;
    std::optional<Local> copy_to;
    std::span<const std::byte> copy_from;
    bool flushes_inbound = false;  ///< A NIC has written to the heap, and kernels are to read it.
    CompletionFlag flag;
  };

  explicit Completions(OwnHeap& heap) : heap_(heap) {}

  void add(const Step& step) { steps_.push_back(step); }

  bool empty() const { return steps_.empty(); }
  std::uint64_t steps_added() const { return done_ + steps_.size(); }
  std::uint64_t steps_done() const { return done_; }

  /// Runs the steps that are ready. True if there were any.
  bool progress();

 private:
  OwnHeap& heap_;
  Fifo<Step> steps_;
  std::uint64_t done_ = 0;
};

}  // namespace railyard
