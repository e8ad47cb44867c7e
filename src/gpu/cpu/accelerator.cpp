#include "gpu/accelerator.hpp"

#include <cstring>

#include "base/error.hpp"
#include "gpu/cpu/executor.hpp"
#include "memory/shared_heap.hpp"

namespace railyard {
namespace {

class CpuAccelerator : public Accelerator {
 public:
  std::optional<BusId> choose_gpu(const Machine& machine, const Settings& settings, int local_rank) override {
    // Each PE gets its own seed, or all would delay their stores at the same moments.
    if (settings.chaos != 0) chaos_seed_ = std::uint64_t{static_cast<unsigned>(local_rank)} << 32 | settings.chaos;
    if (settings.topo_file.empty() || machine.gpus.empty()) return std::nullopt;
    return machine.gpus[local_rank % machine.gpus.size()].bus;
  }

  void prepare(const CpuSet& cpus, detail::KernelStatus* kernel_status) override {
    executor_.emplace(cpus, kernel_status).serve_job();
  }

  std::unique_ptr<HeapMemory> allocate_heap(std::size_t bytes, std::optional<int> node) override {
    std::unique_ptr<HeapMemory> heap = make_shared_heap(bytes, node);
    if (chaos_seed_ != 0) executor().start_chaos(chaos_seed_, heap->bytes());
    return heap;
  }

  std::unique_ptr<HeapMemory> allocate_for_nics(std::size_t bytes, std::optional<int> node) override {
    return make_shared_heap(bytes, node);
  }

  MemoryBlock map_registers(std::span<std::byte> page) override {
    return {page.data(), page.size(), [](std::byte*) {}};
  }

  MemoryBlock allocate_host(std::size_t bytes, std::optional<int> node) override { return allocate_pages(bytes, node); }
  MemoryBlock allocate_device(std::size_t bytes) override { return allocate_pages(bytes, std::nullopt); }
  bool is_host_memory(const void* /*pointer*/) override { return true; }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes != 0) std::memmove(to, from, bytes);
  }

  NativeStream create_stream() override { return executor().create_stream(); }

  void destroy_stream(NativeStream stream) noexcept override {
    if (executor_) executor_->destroy_stream(stream);
  }

  bool is_idle(NativeStream stream) override { return executor().is_idle(stream); }
  void synchronize(NativeStream stream) override { executor().synchronize(stream); }

  void synchronize_all() override {
    if (executor_) executor_->synchronize_all();
  }

 private:
  cpu::Executor& executor() {
    if (!executor_) fail(ErrorKind::usage, "the CPU target has no streams until init has placed the PE");
    return *executor_;
  }

  std::uint64_t chaos_seed_ = 0;
  std::optional<cpu::Executor> executor_;
};

}  // namespace

std::unique_ptr<Accelerator> make_accelerator() { return std::make_unique<CpuAccelerator>(); }

}  // namespace railyard
