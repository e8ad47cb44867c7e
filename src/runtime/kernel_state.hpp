#pragma once

#include "runtime/multicast.hpp"
#include "runtime/network.hpp"

namespace railyard {

/// What kernels read: the route table and the queues' counters in GPU memory, and the handle that leads to them.
class KernelState {
 public:
  /// `network` is null in a job that has no queue. The program's part of the heap begins at `start`.
  KernelState(Accelerator& accelerator, const Placement& placement, const RouteTable& routes, const HeapMemory& heap,
              detail::KernelStatus& kernel_status, const Network* network, bool checks, unsigned send_queues,
              std::uint64_t start);

  /// Kernels will ask for a connection on their first use of one of those peers. No kernel of the program has run yet.
  void use_doorbells(const RouteTable& routes, std::span<const int> peers, std::span<const std::uint64_t> offers);

  void use_multicast(const Multicast& multicast, const HeapMemory& heap);

  /// From now on, kernels that take the handle look up each address that is not in the heap.
  void look_up_buffers();

  /// Kernels will fill `events`, which has room for one more than `most`. No kernel of the program has run yet.
  void record_events(railyard_event* events, std::uint64_t most);

  void set_extent(std::uint64_t bytes);

  const detail::HandleData& handle() const { return handle_; }

 private:
  void leave_fast_path(std::uint8_t why);

  Accelerator& accelerator_;
  MemoryBlock routes_;
  MemoryBlock state_;
  std::uint8_t checks_ = 0;  ///< As in the kernels' state.
  detail::HandleData handle_{.abi = detail::kAbi};
};

}  // namespace railyard
