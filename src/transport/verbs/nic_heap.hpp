#pragma once

#include "transport/transport.hpp"
#include "transport/verbs/loopback.hpp"

namespace railyard::verbs {

/// A NIC's access to this PE's heap: its registrations, and the loopback that probes and flushes them.
class NicHeap {
 public:
  struct RemoteKeys {
    std::uint32_t strict = 0;
    std::uint32_t relaxed = 0;  ///< Of a second registration with PCIe's relaxed ordering, or the same as the first.
  };

  NicHeap(const Device& device, const CandidatePath& path, const TransportParts& parts);

  bool is_reached() const { return !regions_.empty(); }
  bool passed_atomics_probe() const { return passed_atomics_probe_; }

  /// Whether this NIC may do atomics on peers.
  bool sends_atomics() const { return sends_atomics_; }

  bool uses_dmabuf() const { return uses_dmabuf_; }
  std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(heap_.bytes().data()); }
  std::size_t exposed_bytes() const { return exposed_; }
  std::uint32_t local_key() const { return local_key_; }
  RemoteKeys remote_keys() const { return remote_keys_; }

  /// Earlier registrations stay, for the operations that are still under way.
  void expose(std::size_t bytes);

  /// Needs is_reached().
  Loopback& loopback() { return *loopback_; }

  /// Throws if the new one does not work either.
  void open_loopback();

 private:
  void add_region(std::size_t bytes);
  Region register_heap(std::size_t bytes, unsigned more_access) const;
  Region register_gpu_heap();
  bool wants_relaxed_region() const;
  void probe_atomics(bool may_update);

  const Device& device_;
  HeapMemory& heap_;
  const Settings& settings_;
  CandidatePath::End end_;
  bool uses_dmabuf_ = false;
  std::vector<Region> regions_;
  std::uint32_t local_key_ = 0;
  RemoteKeys remote_keys_;
  std::unique_ptr<Loopback> loopback_;
  std::size_t exposed_ = 0;
  bool sends_atomics_ = false;
  bool passed_atomics_probe_ = false;
};

}  // namespace railyard::verbs
