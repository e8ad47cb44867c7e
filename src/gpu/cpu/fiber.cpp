#include "gpu/cpu/fiber.hpp"

#include <utility>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define RAILYARD_ASAN
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define RAILYARD_TSAN
#endif

namespace railyard::cpu {

namespace context = boost::context::detail;

#ifdef RAILYARD_TSAN
Fiber::Fiber() : sanitizer_state_(__tsan_get_current_fiber()) {}
#else
Fiber::Fiber() = default;
#endif

Fiber::Fiber(Entry entry, MemoryBlock stack)
    : context_(context::make_fcontext(stack.data() + stack.size(), stack.size(), start)),
      entry_(entry),
      has_started_(false),
      stack_(std::move(stack)),
      stack_bottom_(stack_.data()),
      stack_size_(stack_.size()) {
#ifdef RAILYARD_TSAN
  sanitizer_state_ = __tsan_create_fiber(0);
#endif
}

Fiber::~Fiber() {
  if (entry_ == nullptr) return;
#ifdef RAILYARD_ASAN
  __asan_unpoison_memory_region(stack_bottom_, stack_size_);
#endif
#ifdef RAILYARD_TSAN
  __tsan_destroy_fiber(sanitizer_state_);
#endif
}

void Fiber::switch_to(Fiber& next) {
  next_ = &next;
  const context::fcontext_t target = next.context_;
#ifdef RAILYARD_ASAN
  __sanitizer_start_switch_fiber(&sanitizer_state_, next.stack_bottom_, next.stack_size_);
#endif
#ifdef RAILYARD_TSAN
  __tsan_switch_to_fiber(next.sanitizer_state_, 0);
#endif
  // jump_fcontext leaves an entry in the CPU's return predictor, so every later return is mispredicted. ontop_fcontext
  // resumes the target with a real return, but works only on a fiber that has already started.
  const auto pass_on = [](context::transfer_t from) { return from; };
  finish_switch(std::exchange(next.has_started_, true) ? context::ontop_fcontext(target, this, pass_on)
                                                       : context::jump_fcontext(target, this));
}

void Fiber::start(context::transfer_t from) {
  Fiber& self = *static_cast<Fiber*>(from.data)->next_;
  self.finish_switch(from);
  self.entry_();
}

void Fiber::finish_switch(context::transfer_t from) {
  Fiber& previous = *static_cast<Fiber*>(from.data);
#ifdef RAILYARD_ASAN
  __sanitizer_finish_switch_fiber(sanitizer_state_, &previous.stack_bottom_, &previous.stack_size_);
#endif
  previous.context_ = from.fctx;
}

}  // namespace railyard::cpu
