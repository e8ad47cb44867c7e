#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

#include "memory/block.hpp"

namespace railyard::cpu {

/// A user-level thread: a stack and a saved context, with the annotations that sanitizers need. It stays on the OS
/// thread that created it. Destroying a suspended fiber does not unwind its stack.
class Fiber {
 public:
  /// Must never return.
  using Entry = void (*)();

  /// Stands for the calling thread's own stack.
  Fiber();
  Fiber(Entry entry, MemoryBlock stack);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Call it on the running fiber. Returns when another switches back.
  void switch_to(Fiber& next);

  /// Prefetches the top of a suspended fiber's stack, since a block has too many stacks for the L1 cache.
  void prefetch_stack() const {
    for (int line = 0; line < 4; ++line) __builtin_prefetch(static_cast<const char*>(context_) + 64 * line);
  }

 private:
  static void start(boost::context::detail::transfer_t from);
  void finish_switch(boost::context::detail::transfer_t from);

  boost::context::detail::fcontext_t context_ = nullptr;
  Fiber* next_ = nullptr;
  Entry entry_ = nullptr;
  bool has_started_ = true;
  MemoryBlock stack_;
  [[maybe_unused]] const void* stack_bottom_ = nullptr;
  [[maybe_unused]] std::size_t stack_size_ = 0;
  [[maybe_unused]] void* sanitizer_state_ = nullptr;
};

}  // namespace railyard::cpu
