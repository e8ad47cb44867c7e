#pragma once

#include "runtime/health.hpp"
#include "runtime/route_table.hpp"
#include "transport/proxy.hpp"

namespace railyard {

/// The connections that the route table names, and the ring, the bounce slots and the proxy that feed them.
class Network {
 public:
  struct Parts {
    Bootstrap& bootstrap;
    Accelerator& accelerator;
    const Placement& placement;
    const RouteTable& routes;
    const Settings& settings;
    HeapMemory& heap;
    Health& health;
  };

  /// Collective. Returns once each peer has answered over its connection.
  Network(const Parts& parts, std::size_t extent);

  Proxy& proxy() { return *proxy_; }
  std::span<detail::Request> ring() const;
  std::byte* bounce_slots() const { return scratch_.data() + Dispatcher::kScratchBytes; }
  bool kernels_need_flush() const { return dispatcher_->kernels_need_flush(); }

  /// Collective: the heap is now in use up to `extent`. NICs pin a heap in host memory only that far.
  void extend(std::size_t extent);

 private:
  void open_transports(const Parts& parts);

  /// Gives each connected peer what `ask` returns for it, and passes that peer's own to `take`.
  template <class Ask, class Take>
  void exchange(Ask ask, Take take);

  Bootstrap& bootstrap_;
  HeapMemory& heap_;
  std::size_t exposed_;
  std::size_t depth_;
  MemoryBlock ring_;
  MemoryBlock scratch_;
  std::vector<std::unique_ptr<Transport>> transports_;
  std::map<int, Transport*> transport_to_;
  std::optional<Dispatcher> dispatcher_;
  std::optional<RingReader> reader_;
  std::optional<Proxy> proxy_;
};

/// Where the memory that NICs and the proxy work on belongs.
std::optional<int> network_node(const PePlan& pe);

}  // namespace railyard
