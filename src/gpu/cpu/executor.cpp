#include "gpu/cpu/executor.hpp"

#include "base/error.hpp"
#include "gpu/cpu/block_runner.hpp"
#include "gpu/cpu/program_streams.hpp"

namespace railyard::cpu {
namespace {

constexpr std::size_t kMostBlocks = INT32_MAX;

std::atomic<Executor*> the_executor = nullptr;
std::atomic<Executor*> jobless_executor = nullptr;
bool is_forked_from_a_job = false;  ///< A child made by fork() has none of the threads that run kernels.

void refuse_after_fork() {
  if (is_forked_from_a_job) fail(ErrorKind::usage, "a child made by fork() cannot use the GPU; do that in the parent");
}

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

void check_grid(const Grid& grid) {
  check_shape(grid.blocks, kMostBlocks, "grid", "blocks");
  check_block(grid);
}

Executor::Executor(CpuSet cpus, detail::KernelStatus* kernel_status) : device_(std::move(cpus), kernel_status) {
  streams_[nullptr].queue = make_queue();
}

void Executor::serve_job() {
  if (Executor* const earlier = jobless_executor) earlier->synchronize_all();
  the_executor = this;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { is_forked_from_a_job = the_executor != nullptr; });
}

void Executor::start_chaos(std::uint64_t seed, std::span<const std::byte> heap) {
  device_.set_chaos(seed, heap);
  chaos::enabled = true;
}

Executor::~Executor() {
  Executor* self = this;
  the_executor.compare_exchange_strong(self, nullptr);
  for (const auto& [stream, slot] : streams_) slot.queue->drain();  // one may be waiting for another
  if (device_.chaos_seed() != 0) chaos::enabled = false;
}

std::unique_ptr<KernelQueue> Executor::make_queue() {
  try {
    return std::make_unique<KernelQueue>(device_);
  } catch (const std::system_error& error) {
    fail(ErrorKind::system, "the CPU target cannot start a stream's thread: {}; raise ulimit -u", error.what());
  }
}

/// Reuses the idle queue of a destroyed stream, or makes a new one.
std::unique_ptr<KernelQueue> Executor::take_queue() {
  const auto spare = std::ranges::find_if(
      streams_, [](const auto& entry) { return !entry.second.in_use && entry.second.queue->idle(); });
  return spare != streams_.end() ? std::move(streams_.extract(spare).mapped().queue) : make_queue();
}

Executor::Slot& Executor::slot_of(NativeStream stream) {
  const auto found = streams_.find(stream);
  if (found != streams_.end() && found->second.in_use) return found->second;
  const std::optional<ProgramStream> named = find_program_stream(stream);
  if (!named) fail(ErrorKind::usage, "{} is no stream of this job; use a railyard::Stream made since init", stream);
  return streams_.emplace(stream, Slot{take_queue(), true, named->joins_default}).first->second;
}

/// The other queues whose pending work must finish before this stream's next kernel, by the default stream's rules.
std::vector<KernelQueue*> Executor::queues_before(NativeStream stream) {
  const bool joins_default = slot_of(stream).joins_default;
  std::vector<KernelQueue*> queues;
  for (const auto& [other, slot] : streams_) {
    const bool comes_first = stream == nullptr ? slot.joins_default : joins_default && other == nullptr;
    if (comes_first && !slot.queue->idle()) queues.push_back(slot.queue.get());
  }
  return queues;
}

void Executor::launch(Kernel kernel) {
  require_host("launch a kernel");
  check_grid(kernel.grid);
  device_.throw_if_failed();
  const std::scoped_lock lock(mutex_);
  Slot& slot = slot_of(kernel.grid.stream);
  if (slot.captured) return slot.captured->push_back(std::move(kernel));
  KernelQueue& queue = *slot.queue;
  for (KernelQueue* const earlier : queues_before(kernel.grid.stream)) {
    queue.push({{}, [earlier, count = earlier->pushed()] { earlier->drain(count); }});
  }
  queue.push(std::move(kernel));
}

NativeStream Executor::create_stream() {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<KernelQueue> queue = take_queue();
  NativeStream stream = queue.get();
  streams_[stream].queue = std::move(queue);
  return stream;
}

void Executor::begin_capture(NativeStream stream) {
  const std::scoped_lock lock(mutex_);
  slot_of(stream).captured.emplace();
}

std::vector<Kernel> Executor::end_capture(NativeStream stream) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(slot_of(stream).captured, std::nullopt).value_or(std::vector<Kernel>());
}

bool Executor::is_capturing(NativeStream stream) {
  const std::scoped_lock lock(mutex_);
  const auto found = streams_.find(stream);
  return found != streams_.end() && found->second.captured;
}

void Executor::destroy_stream(NativeStream stream) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto found = streams_.find(stream);
  if (stream != nullptr && found != streams_.end()) found->second.in_use = false;
}

bool Executor::has(NativeStream stream) {
  const std::scoped_lock lock(mutex_);
  const auto found = streams_.find(stream);
  return (found != streams_.end() && found->second.in_use) || find_program_stream(stream);
}

bool Executor::is_idle(NativeStream stream) {
  const std::scoped_lock lock(mutex_);
  return slot_of(stream).queue->idle() && (stream != nullptr || queues_before(stream).empty());
}

void Executor::synchronize(NativeStream stream) {
  require_host("wait for a stream");
  std::vector<KernelQueue*> queues;
  {
    const std::scoped_lock lock(mutex_);
    if (slot_of(stream).captured) fail(ErrorKind::usage, "the stream is being captured; end the capture first");
    if (stream == nullptr) queues = queues_before(stream);
    queues.push_back(slot_of(stream).queue.get());
  }
  for (KernelQueue* const queue : queues) queue->drain();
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

Executor& current_executor() {
  refuse_after_fork();
  if (Executor* const executor = the_executor) return *executor;
  static detail::KernelStatus kernel_status{};
  static Executor* const kept = jobless_executor = new Executor({}, &kernel_status);
  return *kept;
}

void release_program_stream(NativeStream stream) {
  if (is_forked_from_a_job) return;
  for (Executor* const executor : {the_executor.load(), jobless_executor.load()}) {
    if (executor != nullptr) executor->destroy_stream(stream);
  }
}

void launch(const Grid& grid, std::function<void()> thread_body) {
  refuse_after_fork();
  Executor* const executor = the_executor;
  if (executor == nullptr) fail(ErrorKind::usage, "cannot launch a kernel outside a job; call railyard::init first");
  executor->launch({grid, std::move(thread_body)});
}

std::size_t resident_blocks(const Grid& grid) {
  check_block(grid);
  return most_resident(grid);
}

}  // namespace railyard::cpu
