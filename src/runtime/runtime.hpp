#pragma once

#include <railyard/detail/api/support.hpp>
#include <set>

#include "runtime/diagnosis/diagnosis.hpp"
#include "runtime/network_counters.hpp"
#include "runtime/symmetric_heap.hpp"
#include "runtime/teams.hpp"

namespace railyard {

/// One PE's share of a running job: it carries the plan out, and owns all that takes.
class Runtime {
 public:
  /// Collective. A failure reaches the other PEs before it is thrown, with this PE's number in front.
  Runtime(std::unique_ptr<Accelerator> accelerator, const InitOptions& options, const detail::ApiOptions& api);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  /// Collective, and the last call. Without it, the other PEs see this one leave early.
  void finish();

  /// Call it just before finish(). The heap, and the mappings of the peers' memory, then last as long as the result.
  std::shared_ptr<void> share_memory();

  /// For a process that is exiting: stops the proxy. A later exit handler may still call finish().
  void pause();

  void exit_all(int status);

  const detail::SharedImage& shared_image() const { return shared_image_; }
  int me() const { return placement_->me; }
  int pe_count() const { return placement_->pe_count(); }
  const std::vector<PePlace>& places() const { return placement_->places; }
  std::optional<HeapGpu> heap_gpu() const { return memory_->gpu(); }
  bool heap_on_gpu() const { return memory_->on_gpu(); }
  const std::vector<detail::RouteEntry>& routes() const { return routes_->entries; }

  Accelerator& accelerator() { return *accelerator_; }
  NetworkCounters counters() { return {network_.get(), doorbells_.get()}; }
  const DoorbellChoice& doorbell() const { return doorbell_; }
  Health& health() { return *health_; }
  RegisteredBuffers& buffers() { return *buffers_; }
  SymmetricBuffers& symmetric_buffers() { return *symmetric_buffers_; }
  HostPath& host() { return *host_; }
  Teams& teams() { return *teams_; }
  SymmetricHeap& heap() { return *heap_; }

  void* allocate(std::size_t bytes, std::size_t alignment, WhenFull when_full,
                 WhenUnequal when_unequal = WhenUnequal::fail);
  void deallocate(void* pointer);

  const detail::HandleData& handle_for_kernels();

  NativeStream create_stream();
  bool destroy_stream(NativeStream stream);  ///< False unless create_stream() has made it.
  void synchronize(NativeStream stream);
  void synchronize_device(const char* call);  ///< `call` is its name in a deadlock report.

 private:
  void start(const Environment& environment, bool shares_image);
  void start_kernel_side(std::size_t header, bool has_kernels);
  void start_diagnosis(bool has_kernels);
  std::vector<MemoryBlock> take_mappings();
  void end_kernels() noexcept;

  Settings settings_;
  JobStatus status_;
  std::optional<Timeline> timeline_;
  std::unique_ptr<Bootstrap> bootstrap_;
  std::unique_ptr<Accelerator> accelerator_;
  std::optional<Placement> placement_;
  std::optional<Health> health_;
  std::shared_ptr<HeapMemory> memory_;
  std::optional<RouteTable> routes_;
  Multicast multicast_;
  std::optional<RegisteredBuffers> buffers_;
  std::optional<SymmetricBuffers> symmetric_buffers_;
  std::unique_ptr<Network> network_;
  std::optional<KernelState> kernels_;
  DoorbellChoice doorbell_{Doorbell::proxy, "no route takes the network"};
  std::unique_ptr<Doorbells> doorbells_;
  std::optional<Census> census_;
  std::optional<HostPath> host_;
  std::optional<SymmetricHeap> heap_;
  std::optional<Teams> teams_;
  detail::SharedImage shared_image_;
  std::mutex streams_mutex_;
  std::set<NativeStream> streams_;
  std::optional<Diagnosis> diagnosis_;
};

}  // namespace railyard
