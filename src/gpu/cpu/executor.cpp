#include "gpu/cpu/executor.hpp"

#include "base/error.hpp"
#include "gpu/cpu/block_runner.hpp"

namespace railyard::cpu {
namespace {

constexpr std::size_t kMostSharedBytes = 64 << 10;
constexpr std::size_t kMostBlocks = INT32_MAX;

std::atomic<Executor*> the_executor = nullptr;

void check_shape(dim3 shape, std::size_t limit, const char* whole, const char* parts) {
  if (std::size_t{shape.x} * shape.y > limit || volume(shape) == 0 || volume(shape) > limit) {
    fail(ErrorKind::usage, "cannot launch a {} of {} x {} x {} {}; the CPU target takes 1 to {}", whole, shape.x,
         shape.y, shape.z, parts, limit);
  }
}

void check_block(const Grid& grid) {
  check_shape(grid.threads, kMostThreads, "block", "threads");
  if (grid.shared_bytes > kMostSharedBytes) {
    fail(ErrorKind::usage, "cannot launch a block with {} bytes of shared memory; the CPU target takes up to {}",
         grid.shared_bytes, kMostSharedBytes);
  }
}

void require_host(const char* action) {
  if (BlockRunner::current() != nullptr) fail(ErrorKind::usage, "only the host can {}", action);
}

}  // namespace

Executor::Executor(CpuSet cpus, detail::Mailbox* mailbox) : device_(std::move(cpus), mailbox) {
  streams_[nullptr].queue = make_queue();
  the_executor = this;
}

Executor::~Executor() {
  Executor* self = this;
  the_executor.compare_exchange_strong(self, nullptr);
}

std::unique_ptr<KernelQueue> Executor::make_queue() {
  try {
    return std::make_unique<KernelQueue>(device_);
  } catch (const std::system_error& error) {
    fail(ErrorKind::system, "the CPU target cannot start a stream's thread: {}; raise ulimit -u", error.what());
  }
}

KernelQueue& Executor::queue_of(NativeStream stream) {
  const std::scoped_lock lock(mutex_);
  const auto found = streams_.find(stream);
  if (found == streams_.end() || !found->second.in_use) {
    fail(ErrorKind::usage, "{} is no stream of this job; use a railyard::Stream made since init", stream);
  }
  return *found->second.queue;
}

void Executor::launch(Kernel kernel) {
  require_host("launch a kernel");
  check_shape(kernel.grid.blocks, kMostBlocks, "grid", "blocks");
  check_block(kernel.grid);
  device_.throw_if_failed();
  KernelQueue& queue = queue_of(kernel.grid.stream);
  queue.push(std::move(kernel));
}

NativeStream Executor::create_stream() {
  const std::scoped_lock lock(mutex_);
  for (auto& [stream, slot] : streams_) {
    if (!slot.in_use && slot.queue->idle()) {
      slot.in_use = true;
      return stream;
    }
  }
  std::unique_ptr<KernelQueue> queue = make_queue();
  NativeStream stream = queue.get();
  streams_[stream].queue = std::move(queue);
  return stream;
}

void Executor::destroy_stream(NativeStream stream) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto found = streams_.find(stream);
  if (stream != nullptr && found != streams_.end()) found->second.in_use = false;
}

void Executor::synchronize(NativeStream stream) {
  require_host("wait for a stream");
  queue_of(stream).drain();
  device_.throw_if_failed();
}

void Executor::synchronize_all() {
  require_host("wait for a stream");
  std::vector<KernelQueue*> queues;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [stream, slot] : streams_) queues.push_back(slot.queue.get());
  }
  for (KernelQueue* const queue : queues) queue->drain();
  device_.throw_if_failed();
}

void launch(const Grid& grid, std::function<void()> thread_body) {
  Executor* const executor = the_executor;
  if (executor == nullptr) fail(ErrorKind::usage, "cannot launch a kernel outside a job; call railyard::init first");
  executor->launch({grid, std::move(thread_body)});
}

std::size_t resident_blocks(const Grid& grid) {
  check_block(grid);
  return most_resident(grid);
}

}  // namespace railyard::cpu
