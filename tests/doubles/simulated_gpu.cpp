// Makes a library that takes the place of the CPU target's. Memory, copies and IPC go through the HIP or CUDA host
// code, over the stand-in for its runtime, while the CPU target runs the kernels. This tests kernels, the ring and the
// proxy with a heap that the host cannot address.

#include <sys/prctl.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <string>

#include "doubles/fake_gpu.hpp"
#include "gpu/accelerator.hpp"

namespace railyard {

// The build renames the vendor's make_accelerator(), and has the linker wrap the CPU target's.
std::unique_ptr<Accelerator> make_vendor_accelerator();
std::unique_ptr<Accelerator> make_cpu_accelerator() asm("__real__ZN8railyard16make_acceleratorEv");
std::unique_ptr<Accelerator> make_simulated_accelerator() asm("__wrap__ZN8railyard16make_acceleratorEv");

std::vector<const void*> no_kernels() { return {}; }

namespace {

using test::FakeGpu;

std::string thread_name() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return name.data();
}

/// The SIGSEGV handler. A kernel's first access unprotects GPU memory, and each synchronisation protects it again.
/// While it is protected, an access by a host thread crashes.
void admit_kernels(int signal, siginfo_t* fault, void* /*context*/) {
  const std::string thread = thread_name();
  FakeGpu& gpu = FakeGpu::get();
  const std::lock_guard lock(gpu.mutex);
  if ((thread == "railyard-block" || thread == "railyard-stream") && gpu.find(fault->si_addr) != nullptr) {
    gpu.open_to_cpu(true);
  } else {
    std::signal(signal, SIG_DFL);
  }
}

class SimulatedGpu : public Accelerator {
 public:
  std::optional<BusId> choose_gpu(const Machine& machine, const Settings& settings, int local_rank) override {
    kernels_->choose_gpu(machine, settings, local_rank);
    Settings without_chaos = settings;
    without_chaos.chaos = 0;  // only the CPU target's side takes it
    return memory_->choose_gpu(machine, without_chaos, local_rank);
  }

  std::optional<GpuFacts> gpu_facts() const override { return memory_->gpu_facts(); }
  void report_stalls(const std::function<void(const Error&)>& on_stall) override { memory_->report_stalls(on_stall); }

  void prepare(const CpuSet& cpus, detail::KernelStatus* kernel_status) override {
    kernels_->prepare(cpus, kernel_status);
    struct sigaction action{};
    action.sa_sigaction = admit_kernels;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, nullptr);
  }

  std::unique_ptr<HeapMemory> allocate_heap(std::size_t bytes, std::optional<int> node) override {
    return memory_->allocate_heap(bytes, node);
  }

  std::unique_ptr<HeapMemory> allocate_domain_heap(std::size_t bytes, std::optional<int> node) override {
    return memory_->allocate_domain_heap(bytes, node);
  }

  std::unique_ptr<HeapMemory> allocate_for_nics(std::size_t bytes, std::optional<int> node) override {
    return memory_->allocate_for_nics(bytes, node);
  }

  MemoryBlock map_registers(std::span<std::byte> page) override { return memory_->map_registers(page); }

  MemoryBlock allocate_host(std::size_t bytes, std::optional<int> node) override {
    return memory_->allocate_host(bytes, node);
  }

  MemoryBlock allocate_device(std::size_t bytes) override { return memory_->allocate_device(bytes); }
  bool is_host_memory(const void* pointer) override { return memory_->is_host_memory(pointer); }
  BufferAccess* prepare_buffer(const void* start) override { return memory_->prepare_buffer(start); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (FakeGpu::get().has("busy") && thread_name().starts_with("railyard-prox")) {
      std::fputs("fake GPU: the proxy's copy could wait for a kernel\n", stderr);
    }
    memory_->copy(to, from, bytes);
  }

  NativeStream create_stream() override { return kernels_->create_stream(); }
  void destroy_stream(NativeStream stream) noexcept override { kernels_->destroy_stream(stream); }

  void synchronize(NativeStream stream) override {
    kernels_->synchronize(stream);
    FakeGpu::get().open_to_cpu(false);
  }

  void synchronize_all() override {
    kernels_->synchronize_all();
    FakeGpu::get().open_to_cpu(false);
  }

 private:
  const std::unique_ptr<Accelerator> memory_ = make_vendor_accelerator();
  const std::unique_ptr<Accelerator> kernels_ = make_cpu_accelerator();
};

}  // namespace

std::unique_ptr<Accelerator> make_simulated_accelerator() { return std::make_unique<SimulatedGpu>(); }

}  // namespace railyard
