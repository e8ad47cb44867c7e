#include "gpu/cpu/kernel_queue.hpp"

#include "base/threads.hpp"
#include "gpu/cpu/worker_pool.hpp"

namespace railyard::cpu {
namespace {

/// Polls for about as long as a sleep and a wake-up would take. It yields, since the awaited thread may need this core.
template <class Done>
bool poll_briefly(Done done) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::microseconds(50);
  while (!done()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

KernelQueue::KernelQueue(Device& device) : thread_(&KernelQueue::serve, this, std::ref(device)) {}

KernelQueue::~KernelQueue() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  more_pushed_.notify_one();
  thread_.join();
}

void KernelQueue::push(Kernel kernel) {
  {
    const std::scoped_lock lock(mutex_);
    kernels_.push_back(std::move(kernel));
    ++pushed_;
  }
  more_pushed_.notify_one();
}

void KernelQueue::drain(std::uint64_t wanted) {
  if (poll_briefly([&] { return ended_ >= wanted; })) return;
  std::unique_lock lock(mutex_);
  while (ended_ < wanted) {
    wake_at_ = std::min(wake_at_, wanted);
    more_ended_.wait(lock);
  }
}

std::optional<Kernel> KernelQueue::pop() {
  poll_briefly([this] { return !idle(); });
  std::unique_lock lock(mutex_);
  more_pushed_.wait(lock, [this] { return stopping_ || !kernels_.empty(); });
  if (kernels_.empty()) return std::nullopt;
  Kernel kernel = std::move(kernels_.front());
  kernels_.pop_front();
  return kernel;
}

void KernelQueue::serve(Device& device) {
  name_and_bind_thread("railyard-stream", device.cpus());
  WorkerPool pool(device);
  while (std::optional<Kernel> kernel = pop()) {
    pool.run(*kernel);
    kernel.reset();
    std::unique_lock lock(mutex_);
    if (++ended_ < wake_at_) continue;
    wake_at_ = UINT64_MAX;
    lock.unlock();
    more_ended_.notify_all();
  }
}

}  // namespace railyard::cpu
