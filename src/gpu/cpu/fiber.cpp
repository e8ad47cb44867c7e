#include "gpu/cpu/fiber.hpp"

#include <sys/mman.h>

#include <atomic>

#include "base/error.hpp"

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
namespace {

namespace context = boost::context::detail;

constexpr std::size_t kStackBytes = 576 << 10;  // a GPU thread may have 512 KiB
constexpr std::size_t kGuardBytes = 448 << 10;  // wide, so that a large frame does not step over it

std::atomic<std::size_t> stacks = 0;

MemoryBlock map_stack() {
  constexpr std::size_t kBytes = kGuardBytes + kStackBytes;
  void* const area = mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (area != MAP_FAILED) {
    MemoryBlock block(area, kBytes, [](std::byte* data) { munmap(data, kBytes); });
    if (mprotect(block.data() + kGuardBytes, kStackBytes, PROT_READ | PROT_WRITE) == 0) return block;
  }
  fail(ErrorKind::system, "cannot map a stack beside {} others: {}; raise ulimit -v or vm.max_map_count",
       Fiber::count(), errno_text(errno));
}

}  // namespace

#ifdef RAILYARD_TSAN
Fiber::Fiber() : sanitizer_state_(__tsan_get_current_fiber()) {}
#else
Fiber::Fiber() = default;
#endif

Fiber::Fiber(Entry entry) : entry_(entry), mapping_(map_stack()) {
  std::byte* const bottom = mapping_.data() + kGuardBytes;
  stack_bottom_ = bottom;
  stack_size_ = kStackBytes;
  // Stacks that all began at the top of a page would compete for the same few cache sets.
  const std::size_t size = kStackBytes - stacks++ % 32 * 64;
  context_ = context::make_fcontext(bottom + size, size, start);
#ifdef RAILYARD_TSAN
  sanitizer_state_ = __tsan_create_fiber(0);
#endif
}

Fiber::~Fiber() {
  if (entry_ == nullptr) return;
  --stacks;
#ifdef RAILYARD_ASAN
  __asan_unpoison_memory_region(stack_bottom_, stack_size_);
#endif
#ifdef RAILYARD_TSAN
  __tsan_destroy_fiber(sanitizer_state_);
#endif
}

std::size_t Fiber::count() { return stacks; }

void Fiber::switch_to(Fiber& next) {
  next_ = &next;
  const context::fcontext_t target = next.context_;
#ifdef RAILYARD_ASAN
  __sanitizer_start_switch_fiber(&sanitizer_state_, next.stack_bottom_, next.stack_size_);
#endif
#ifdef RAILYARD_TSAN
  __tsan_switch_to_fiber(next.sanitizer_state_, 0);
#endif
  arrive(context::jump_fcontext(target, this));
}

void Fiber::start(context::transfer_t from) {
  Fiber& self = *static_cast<Fiber*>(from.data)->next_;
  self.arrive(from);
  self.entry_();
}

void Fiber::arrive(context::transfer_t from) {
  Fiber& previous = *static_cast<Fiber*>(from.data);
#ifdef RAILYARD_ASAN
  __sanitizer_finish_switch_fiber(sanitizer_state_, &previous.stack_bottom_, &previous.stack_size_);
#endif
  previous.context_ = from.fctx;
}

}  // namespace railyard::cpu
