#pragma once

#include <mutex>

#include "memory/block_pool.hpp"
#include "runtime/route_table.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace railyard {

/// Opens the transport that a candidate path needs, and holds what the queues share of each. Any thread may call.
class TransportOpener {
 public:
  TransportOpener(Accelerator& accelerator, const Placement& placement, const RouteTable& routes,
                  const Settings& settings, HeapMemory& heap);

  /// As Queue::OpenTransport.
  std::unique_ptr<Transport> open(const CandidatePath& path, std::size_t exposed, std::span<std::byte> scratch);

  /// Those that are open, the main one first.
  std::vector<std::shared_ptr<verbs::Nic>> verbs_nics();

  HeapAtomics& atomics() { return atomics_; }

  /// For sockets and TCP. Empty leaves the choice to them.
  std::string interface() const { return placement_.shares_loopback ? "lo" : settings_.iface; }

 private:
  const Placement& placement_;
  const RouteTable& routes_;
  const Settings& settings_;
  HeapMemory& heap_;
  HeapAtomics atomics_;
  /// A transport that fails to open drops its buffers, perhaps while a kernel waits for the connection. Freeing pinned
  /// memory would wait for that kernel.
  BlockPool buffers_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<verbs::Nic>> verbs_nics_;
};

/// The NUMA node for the memory that NICs and the proxy work on.
std::optional<int> network_node(const PePlan& pe);

}  // namespace railyard
