#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

#include "memory/block.hpp"

namespace railyard::cpu {

/// A stack and a place on it, known to the sanitizers. It stays on the thread that made it.
/// Destroying a suspended one unwinds nothing.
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

  /// Fetches the top of a suspended fiber's stack. A block has too many for the nearest cache.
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
