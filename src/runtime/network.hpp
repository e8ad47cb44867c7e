#pragma once

#include <railyard/counters.hpp>

#include "runtime/health.hpp"
#include "runtime/route_table.hpp"
#include "transport/connection/udp_out_of_band.hpp"
#include "transport/proxy/proxy.hpp"

namespace railyard {

/// The connections that the route table names, and the ring, the bounce slots and the proxy that feed them.
class Network {
 public:
  /// All of these outlive the network.
  struct Parts {
    Bootstrap& bootstrap;
    Accelerator& accelerator;
    const Placement& placement;
    const RouteTable& routes;
    const Settings& settings;
    HeapMemory& heap;
    Health& health;
  };

  /// Collective. Returns once the routes that the plan wants proven at init are.
  Network(const Parts& parts, std::size_t extent);

  Proxy& proxy() { return *proxy_; }
  std::span<detail::Request> ring() const;
  std::byte* bounce_slots() const { return scratch_.data() + Dispatcher::kScratchBytes; }

  /// The heap is now in use up to `extent`; NICs pin a heap in host memory only that far. A peer's new part may be
  /// reached once it has returned from this call too.
  void extend(std::size_t extent);

  // network_counters.cpp
  RouteCounters route_counters(int pe);
  std::vector<RailCounters> rail_counters();

  /// For RAILYARD_STATS: a line for each route and rail that was used.
  std::string describe_counters();

 private:
  FarPe peer(int pe) const;
  std::unique_ptr<Transport> open_transport(const CandidatePath& way, std::size_t exposed);
  std::string interface() const;
  void connect_at_init();
  void wait_for_channels();

  Parts parts_;
  std::size_t extent_;
  std::size_t exposed_;
  MemoryBlock ring_;
  MemoryBlock scratch_;
  UdpMail mail_;
  TransportSet transports_;
  std::optional<Dispatcher> dispatcher_;
  std::optional<RingReader> reader_;
  std::optional<Proxy> proxy_;
};

/// Where the memory that NICs and the proxy work on belongs.
std::optional<int> network_node(const PePlan& pe);

}  // namespace railyard
