#pragma once

#include "transport/transport.hpp"
#include "transport/verbs/loopback.hpp"

namespace railyard::verbs {

/// A NIC's access to this PE's heap: its registrations, and the loopback that probes and flushes them.
class NicHeap {
 public:
  NicHeap(const Device& device, const CandidatePath& path, const TransportParts& parts);

  bool is_reached() const { return !regions_.empty(); }
  bool passed_atomics_probe() const { return passed_atomics_probe_; }

  std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(heap_.bytes().data()); }
  std::uint32_t local_key() const { return local_key_; }
  std::uint32_t remote_key() const { return remote_key_; }

  /// Earlier registrations stay, for the operations that are still under path.
  void expose(std::size_t bytes);

  /// Needs is_reached().
  Loopback& loopback() { return *loopback_; }

 private:
  void add_region(std::size_t bytes);
  void open_loopback(const CandidatePath::End& end, const Settings& settings);
  void probe_atomics(const CandidatePath::End& end, const Settings& settings);

  const Device& device_;
  HeapMemory& heap_;
  std::vector<Region> regions_;
  std::uint32_t local_key_ = 0;
  std::uint32_t remote_key_ = 0;
  std::unique_ptr<Loopback> loopback_;
  std::size_t exposed_ = 0;
  bool passed_atomics_probe_ = false;
};

}  // namespace railyard::verbs
