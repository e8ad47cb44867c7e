#include "gpu/cpu/block_runner.hpp"

#include <cstdlib>
#include <new>
#include <span>
#include <thread>

#include "base/error.hpp"

namespace railyard::cpu {
namespace {

constexpr std::size_t kFibersKept = 8192;
constexpr std::align_val_t kSharedAlignment{128};

constinit thread_local BlockRunner* current_runner = nullptr;

dim3 coordinates(unsigned rank, dim3 shape) {
  if (rank < shape.x) return {rank, 0, 0};
  return {rank % shape.x, rank / shape.x % shape.y, rank / shape.x / shape.y};
}

/// Allocates exactly `bytes`, so that AddressSanitizer sees an overrun.
MemoryBlock allocate_shared(std::size_t bytes) {
  return {operator new(bytes, kSharedAlignment), bytes,
          [](std::byte* data) { operator delete(data, kSharedAlignment); }};
}

}  // namespace

constinit thread_local Position position;

void BlockRunner::FiberQueue::push(ThreadFiber* thread) {
  (size_++ == 0 ? first_ : last_->next) = thread;
  last_ = thread;
}

[[gnu::always_inline]] inline BlockRunner::ThreadFiber* BlockRunner::FiberQueue::pop() {
  if (--size_ >= 2) {
    first_->next->fiber.prefetch_stack();
    __builtin_prefetch(first_->next->next);
    __builtin_prefetch(&first_->next->next->rank);
  }
  return std::exchange(first_, first_->next);
}

void BlockRunner::FiberQueue::take_all(FiberQueue& other) {
  if (other.size_ == 0) return;
  (size_ == 0 ? first_ : last_->next) = other.first_;
  last_ = other.last_;
  size_ += std::exchange(other.size_, 0);
}

BlockRunner* BlockRunner::current() { return current_runner; }

void BlockRunner::run(const Kernel& kernel, std::size_t block, bool oversubscribed) {
  const Grid& grid = kernel.grid;
  kernel_ = &kernel;
  size_ = static_cast<unsigned>(volume(grid.threads));
  started_ = 0;
  block_.members = size_;
  for (unsigned first = 0; first < size_; first += target::kWaveSize) {
    waves_[first / target::kWaveSize].barrier.members = std::min(size_ - first, target::kWaveSize);
  }
  if (shared_.size() != grid.shared_bytes) shared_ = allocate_shared(grid.shared_bytes);

  // A block of one thread spins in the kernel's own code. A larger block spins in back_off(), between rounds.
  const unsigned spins = oversubscribed ? 0 : spin_budget();
  oversubscribed_ = spins == 0;
  backoff_ = Backoff(size_ == 1 ? 0 : spins);
  position = {.block = coordinates(static_cast<unsigned>(block), grid.blocks),
              .block_shape = grid.threads,
              .grid_shape = grid.blocks,
              .spin_budget = size_ == 1 ? spins : 0,
              .dynamic_shared = shared_.data(),
              .in_kernel = true};

  first_rank_ = 0;
  if (device_.chaos_seed() != 0) {
    if (!chaos_) chaos_ = std::make_unique<Chaos>(device_.chaos_seed(), device_.heap());
    chaos_->start_block();
    first_rank_ = chaos_->pick(size_);
  }

  current_runner = this;
  if (ThreadFiber* const first = take_idle_fiber()) {
    running_ = first;
    os_thread_.switch_to(first->fiber);
  }
  current_runner = nullptr;

  if (block_.members != 0) {
    // The block was aborted. Drop its suspended fibers without unwinding them.
    ready_ = {};
    block_ = {};
    waves_ = {};
    idle_.clear();
    fibers_.clear();
  } else if (std::exchange(any_abandoned_, false)) {
    std::erase_if(fibers_, [](const auto& thread) { return thread->abandoned; });
  }
}

void BlockRunner::end_kernel() {
  if (chaos_) chaos_->end_kernel();
  if (device_.stacks().in_use() <= kFibersKept) return;
  idle_.clear();
  fibers_.clear();
}

void BlockRunner::run_threads() {
  BlockRunner& self = *current_runner;
  for (;;) {
    while (self.started_ < self.size_ && !self.device_.aborted()) self.run_thread();
    self.idle_.push_back(self.running_);
    self.suspend();
  }
}

void BlockRunner::run_thread() {
  const unsigned rank = first_rank_ + started_++;
  position.rank = running_->rank = rank < size_ ? rank : rank - size_;
  position.thread = running_->index = coordinates(position.rank, position.block_shape);
  try {
    kernel_->body();
  } catch (const std::exception& error) {
    abort(ErrorKind::usage, fmt::format("thread {} threw an exception: {}", position.rank, error.what()));
  } catch (...) {
    abort(ErrorKind::usage, fmt::format("thread {} threw an exception", position.rank));
  }
  end_thread();
}

void BlockRunner::end_thread() {
  progressed_ = true;
  for (Barrier* const barrier : {&wave().barrier, &block_}) {
    if (--barrier->members == barrier->waiting.size()) release_barrier(*barrier);
  }
  try_complete_exchange(wave());
}

void BlockRunner::exit_thread() {
  // As on a GPU, no destructor runs: unwinding would end the process at the first noexcept frame.
  end_thread();
  running_->abandoned = any_abandoned_ = true;
  suspend();
  std::abort();
}

void BlockRunner::sync(Barrier& barrier) {
  progressed_ = true;
  barrier.waiting.push(running_);
  if (barrier.waiting.size() < barrier.members) {
    try_complete_exchange(wave());
    suspend();
  } else {
    release_barrier(barrier);
    // Start more threads first: this wavefront may loop over its sync until a later wavefront has stored something.
    started_ < size_ ? resume(take_idle_fiber()) : suspend();
  }
}

void BlockRunner::sync_block() {
  Wavefront& own = wave();
  ++own.at_block;
  if (ready_.size() == 0 || own.exchanging.size() != 0) return sync(block_);
  // The fast path: a ready thread has yet to arrive, so the barrier cannot complete.
  progressed_ = true;
  block_.waiting.push(running_);
  switch_to(*ready_.pop());
}

void BlockRunner::release_barrier(Barrier& barrier) {
  if (chaos_ && barrier.waiting.size() != 0) {
    &barrier == &block_ ? chaos_->after_block_sync() : chaos_->after_wave_sync(running_->rank / target::kWaveSize);
    shuffle(barrier.waiting);
  }
  ready_.take_all(barrier.waiting);
  if (&barrier != &block_) return;
  for (unsigned index = 0; index * target::kWaveSize < size_; ++index) waves_[index].at_block = 0;
}

void BlockRunner::shuffle(FiberQueue& threads) {
  std::vector<ThreadFiber*> order(threads.size());
  for (ThreadFiber*& thread : order) thread = threads.pop();
  std::ranges::shuffle(order, chaos_->random());
  for (ThreadFiber* const thread : order) threads.push(thread);
}

const Offers& BlockRunner::exchange(std::uint64_t value, unsigned line) {
  Wavefront& own = wave();
  progressed_ = true;
  running_->value = value;
  running_->line = line;
  own.exchanging.push(running_);
  try_complete_exchange(own);
  started_ < size_ ? resume(take_idle_fiber()) : suspend();
  return own.offers;
}

void BlockRunner::try_complete_exchange(Wavefront& wave) {
  const unsigned count = wave.exchanging.size();
  if (count == 0 || count + wave.at_block + wave.barrier.waiting.size() < wave.barrier.members) return;
  std::array<ThreadFiber*, target::kWaveSize> threads;
  const std::span waiting(threads.data(), count);
  for (ThreadFiber*& thread : waiting) thread = wave.exchanging.pop();
  const unsigned earliest = std::ranges::min(waiting, {}, &ThreadFiber::line)->line;
  if (chaos_) chaos_->after_wave_sync(running_->rank / target::kWaveSize);
  wave.offers.lanes = 0;
  for (ThreadFiber* const thread : waiting) {
    (thread->line == earliest ? ready_ : wave.exchanging).push(thread);
    if (thread->line != earliest) continue;
    wave.offers.lanes |= std::uint64_t{1} << thread->rank % target::kWaveSize;
    wave.offers.values[thread->rank % target::kWaveSize] = thread->value;
  }
}

void BlockRunner::yield(bool still_waiting) {
  progressed_ |= !still_waiting;
  if (started_ < size_) {
    ready_.push(running_);
    resume(take_idle_fiber());
    return;
  }
  if (++turns_ > ready_.size()) back_off();
  ready_.push(running_);
  suspend();
}

/// Called once in each round, when every runnable thread has had its turn.
void BlockRunner::back_off() {
  turns_ = 0;
  if (!std::exchange(progressed_, false)) {
    backoff_.wait();
    return;
  }
  // A loop around test() looks like progress, so it never sleeps; but it must not keep the core either.
  backoff_.reset();
  if (oversubscribed_ || ++busy_rounds_ % 256 == 0) std::this_thread::yield();
}

/// Switches to another thread. The caller must have queued the running fiber somewhere, or abandoned it.
void BlockRunner::suspend() {
  if (device_.aborted() || block_.members == 0) {
    resume(nullptr);
  } else if (ready_.size() != 0) {
    resume(ready_.pop());
  } else if (started_ < size_) {
    resume(take_idle_fiber());
  } else {
    abort(ErrorKind::usage,
          fmt::format("{} threads wait for the block while {} wait for their wavefronts, so none can go on; all "
                      "threads of a group must make the same calls",
                      block_.waiting.size(), block_.members - block_.waiting.size()));
    resume(nullptr);
  }
}

/// Null once the device has aborted.
BlockRunner::ThreadFiber* BlockRunner::take_idle_fiber() {
  if (device_.aborted()) return nullptr;
  if (!idle_.empty()) {
    ThreadFiber* const thread = idle_.back();
    idle_.pop_back();
    return thread;
  }
  try {
    return fibers_.emplace_back(std::make_unique<ThreadFiber>(device_.stacks().take())).get();
  } catch (const std::exception& error) {
    abort(ErrorKind::system, error.what());
    return nullptr;
  }
}

/// Switches to `thread`. Null returns to run(), which ends the block.
void BlockRunner::resume(ThreadFiber* thread) {
  if (thread == nullptr) {
    running_->fiber.switch_to(os_thread_);
  } else if (thread != running_) {
    switch_to(*thread);
  }
}

[[gnu::always_inline]] inline void BlockRunner::switch_to(ThreadFiber& thread) {
  position.rank = thread.rank;
  position.thread = thread.index;
  std::exchange(running_, &thread)->fiber.switch_to(thread.fiber);
}

void BlockRunner::abort(ErrorKind kind, const std::string& what) {
  device_.abort(
      Error(kind, fmt::format("a kernel failed on the CPU target in block {}: {}", target::block_rank(), what)));
}

// Outside a kernel the caller is a block of one thread.

void sync_block() {
  if (current_runner != nullptr) current_runner->sync_block();
}

void sync_wave() {
  if (current_runner != nullptr) current_runner->sync_wave();
}

const Offers& exchange(std::uint64_t value, unsigned line) {
  if (current_runner != nullptr) return current_runner->exchange(value, line);
  static thread_local Offers own;
  return own = {1, {value}};
}

void yield(bool still_waiting) {
  if (current_runner != nullptr) {
    current_runner->yield(still_waiting);
  } else {
    std::this_thread::yield();
  }
}

void exit_thread() {
  if (current_runner != nullptr) current_runner->exit_thread();
  fail(ErrorKind::usage, "a Handle was used outside a kernel, and the call failed; use the host's API there");
}

void refuse_without_job() {
  fail(ErrorKind::usage, "there is no job; call rocshmem_init or nvshmem_init before the launch");
}

}  // namespace railyard::cpu
