#pragma once

#include "gpu/accelerator.hpp"
#include "transport/proxy/proxy.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace railyard::bench {

/// One PE's queue and verbs transport, as in a job, with a sink where the NIC would be.
class ProxyHarness {
 public:
  ProxyHarness();

  /// Returns once the kernel has ended. Unless it is to `finish`, the ring must have room for all its puts.
  void produce(std::uint64_t count, std::uint64_t stride, bool finish);

  /// The proxy's work on what the ring holds, on the caller's thread. Callgrind finds it by name.
  [[gnu::noinline]] void drain();

  void start_proxy(const std::vector<int>& cpus);
  void keep_kernels_on(const std::vector<int>& cpus) { accelerator_->prepare(cpus, kernel_status_); }
  std::size_t depth() const { return settings_.queue_depth; }

 private:
  Queue::Parts queue_parts();

  Settings settings_;
  std::unique_ptr<Accelerator> accelerator_;
  std::unique_ptr<HeapMemory> heap_;
  HeapAtomics atomics_;
  MemoryBlock status_memory_;
  detail::KernelStatus* kernel_status_;
  JobStatus status_;
  std::shared_ptr<verbs::Nic> nic_;
  Queue queue_;
  MemoryBlock routes_;
  MemoryBlock state_;
  std::optional<Proxy> proxy_;
};

}  // namespace railyard::bench
