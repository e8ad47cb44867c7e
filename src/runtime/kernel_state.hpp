#pragma once

#include "runtime/network.hpp"

namespace railyard {

/// What kernels read: the route table and the queues' counters in GPU memory, and the handle that leads to them.
class KernelState {
 public:
  /// `network` is null in a job that has no queue.
  KernelState(Accelerator& accelerator, const Placement& placement, const RouteTable& routes, const HeapMemory& heap,
              detail::KernelStatus& kernel_status, const Network* network, bool checks, unsigned send_queues);

  /// Kernels will ask for a connection on their first use of one of those peers. No kernel of the program has run yet.
  void use_doorbells(const RouteTable& routes, std::span<const int> peers, std::span<const std::uint64_t> offers);

  void set_extent(std::uint64_t bytes);

  const detail::HandleData& handle() const { return handle_; }

 private:
  Accelerator& accelerator_;
  MemoryBlock routes_;
  MemoryBlock state_;
  detail::HandleData handle_{.abi = detail::kAbi};
};

}  // namespace railyard
