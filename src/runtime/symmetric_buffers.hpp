#pragma once

#include <shared_mutex>

#include "runtime/registered_buffers.hpp"

namespace railyard {

/// Buffers of the program's that all PEs have registered together, so that each is a target of puts and gets. A PE
/// names a peer's by its own. It maps those of the peers whose heaps it maps.
class SymmetricBuffers {
 public:
  /// `network` is null in a job that has no queue.
  SymmetricBuffers(Bootstrap& bootstrap, Accelerator& accelerator, const HeapMemory& heap, const RouteTable& routes,
                   RegisteredBuffers& registered, KernelState& kernels, Network* network);

  /// These two are collective. If they refuse a request, they do so on all PEs, and the job goes on. No operation on
  /// the buffer may be under way.
  void add(void* start, std::size_t bytes);
  void remove(const void* start);

  /// For the end of a job: a buffer must outlive its peers' mappings.
  std::vector<MemoryBlock> take_mappings();

  /// Empty unless the range lies in one buffer. Any thread may call these two.
  std::optional<std::uint64_t> place_of(const void* start, std::size_t bytes) const;

  /// Where this PE reaches a place in a buffer of a mapped peer.
  std::byte* address_on(int pe, std::uint64_t place) const;

 private:
  struct Entry {
    LocalBuffer buffer;
    ExportedBuffer exported;
    std::vector<MemoryBlock> mappings;
    std::vector<std::int64_t> offsets;  ///< For each PE, as in a route's entry.
  };

  /// Collective. Gathers each PE's result of `step`. If that throws on any PE, this throws on all.
  std::vector<std::string> gather(const std::function<std::string()>& step);

  unsigned agree_on_slot(void* start, std::size_t bytes);
  void map_peers(Entry& entry, const std::vector<std::string>& handles) const;
  void unmap_peers(Entry& entry) const;

  Bootstrap& bootstrap_;
  Accelerator& accelerator_;
  const HeapMemory& heap_;
  const RouteTable& routes_;
  RegisteredBuffers& registered_;
  KernelState& kernels_;
  Network* network_;
  mutable std::shared_mutex mutex_;
  std::map<unsigned, Entry> entries_;  ///< By slot.

  /// The kernels' copies of the offsets. They stay until the job ends, since freeing GPU memory waits for kernels.
  std::array<MemoryBlock, detail::kMostBuffers> kernel_offsets_;
};

}  // namespace railyard
