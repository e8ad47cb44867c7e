#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <railyard/detail/arithmetic.hpp>
#include <railyard/detail/entry_points.hpp>
#include <vector>

#include "base/settings.hpp"
#include "memory/buffer_access.hpp"
#include "memory/heap_memory.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

/// What a GPU's driver says of it.
struct GpuFacts {
  BusId bus;
  std::size_t instance = 0;         ///< Tells apart MIG instances, which share their GPU's address.
  bool orders_rdma_writes = false;  ///< Kernels see a NIC's writes in the order that the NIC made them.
};

/// The host's interface to whatever runs kernels: a GPU, or the CPU target. Any thread may call it. Failures are errors
/// that name the device, the cause and the remedy; the runtime adds the PE.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  /// Must be called first. `local_rank` is this PE's index among the job's PEs on this physical machine.
  virtual std::optional<BusId> choose_gpu(const Machine& machine, const Settings& settings, int local_rank) = 0;

  /// Describes the chosen GPU, even if the topology lacks it. Empty for the CPU target.
  virtual std::optional<GpuFacts> gpu_facts() const { return std::nullopt; }

  /// Says how many PEs run their kernels on that GPU, this one included.
  virtual void share_gpu(int /*pes*/) {}

  /// Detects a deadlock: a GPU may hold back a host copy, or work passed to run_watched(), until a kernel ends, while
  /// that kernel waits for it. `on_stall` is then called on another thread, while the work is still blocked, and must
  /// make the kernel end.
  virtual void report_stalls(const std::function<void(const Error&)>& /*on_stall*/) {}
  virtual void run_watched(const char* /*action*/, const std::function<void()>& work) { work(); }

  /// Says where the plan wants the PE's work to run. Kernels that have not started are dropped once the kernel_status
  /// says that the job has ended.
  virtual void prepare(const CpuSet& cpus, detail::KernelStatus* kernel_status) = 0;

  /// Here and below, `node` is empty or a result of placeable_node(). The heap is not cleared.
  virtual std::unique_ptr<HeapMemory> allocate_heap(std::size_t bytes, std::optional<int> node) = 0;

  /// A heap that spans_machines(). Throws a system error if the driver refuses that.
  virtual std::unique_ptr<HeapMemory> allocate_domain_heap(std::size_t /*bytes*/, std::optional<int> /*node*/) {
    throw Error(ErrorKind::system, "only a GPU's memory can be mapped from another machine");
  }

  /// Zeroed memory that kernels and NICs share, as they do a heap.
  virtual std::unique_ptr<HeapMemory> allocate_for_nics(std::size_t bytes, std::optional<int> node) = 0;

  /// Lets kernels store to a page of a device's registers, at the result's address. Throws a system error that gives
  /// the remedy if the driver refuses.
  virtual MemoryBlock map_registers(std::span<std::byte> page) = 0;

  /// Zeroed, page-aligned, coherent host memory that kernels reach at the same address.
  virtual MemoryBlock allocate_host(std::size_t bytes, std::optional<int> node) = 0;

  /// Memory for kernels alone, aligned to 128 bytes or more.
  virtual MemoryBlock allocate_device(std::size_t bytes) = 0;

  /// Whether the CPU can load and store there.
  virtual bool is_host_memory(const void* pointer) = 0;

  /// Readies memory of the program's for NICs. Null for host memory; otherwise the result lives as long as this does.
  virtual BufferAccess* prepare_buffer(const void* /*start*/) { return nullptr; }

  /// A synchronous copy between any kinds of memory, peers' mapped heaps included. A copy of up to kWordwiseBytes never
  /// tears an aligned word.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;

  /// The address of a variable of the program's kernels. `locate` asks the GPU runtime for it, and returns the status.
  virtual void* find_constant(int (* /*locate*/)(void**)) {
    throw Error(ErrorKind::usage, "the program has kernels for a GPU; link railyard::hip or railyard::cuda");
  }

  /// The address of a variable in a module that the program has loaded: the first of `names` that exists. Null on a
  /// target whose modules have no variables of their own.
  virtual void* find_in_module(void* /*module*/, std::initializer_list<const char*> /*names*/) { return nullptr; }

  /// A stream that does not wait for the default one.
  virtual NativeStream create_stream() = 0;

  /// A high-priority stream. Its kernels do not queue behind the program's, which may be waiting for them.
  virtual NativeStream create_urgent_stream() { return create_stream(); }

  virtual void destroy_stream(NativeStream stream) noexcept = 0;

  /// False only if synchronize() would wait.
  virtual bool is_idle(NativeStream /*stream*/) { return true; }
  virtual void synchronize(NativeStream stream) = 0;
  virtual void synchronize_all() = 0;
};

// Each target's library defines these.

std::unique_ptr<Accelerator> make_accelerator();

/// From stream_kernels.cpp, which the target's own compiler builds.
void launch_stream_op(const detail::HandleData& handle, const detail::StreamOp& op, NativeStream stream);
void launch_stream_collective(const detail::HandleData& handle, const detail::TeamData& team,
                              const detail::CollectiveCall& call, detail::Arithmetic arithmetic, NativeStream stream);

/// Stores the time by the kernels' clock in a word of pinned host memory.
void launch_clock_reading(std::uint64_t* time, NativeStream stream);

/// The kernels that those launch, for a GPU runtime to load ahead of time.
std::vector<const void*> stream_kernels();

}  // namespace railyard
