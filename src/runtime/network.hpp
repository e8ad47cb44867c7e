#pragma once

#include "runtime/health.hpp"
#include "runtime/relay_layout.hpp"
#include "runtime/transports.hpp"
#include "transport/proxy/proxy.hpp"

namespace railyard {

/// A PE's queues, connected as the route table says, and the proxy that serves them.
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

  /// Collective. Returns once the routes that the plan wants probed at init are up.
  Network(const Parts& parts, const RelayLayout& relays, std::size_t extent);

  Proxy& proxy() { return *proxy_; }
  std::span<const std::unique_ptr<Queue>> queues() const { return queues_; }
  std::vector<std::shared_ptr<verbs::Nic>> verbs_nics() { return opener_.verbs_nics(); }

  /// Keeps all queues moving until `done`, which it calls with that queue's lock held.
  void wait_until(Queue& queue, const std::function<bool()>& done);

  /// The heap is now in use up to `extent`; NICs pin a heap in host memory only that far. A peer's new part may be
  /// reached once it has returned from this call too.
  void extend(std::size_t extent);

  /// Returns once the peers that are connected have the keys of the heap and of all symmetric buffers.
  void send_keys();

 private:
  void make_queues(const RelayLayout& relays);
  RemotePe describe_pe(int pe) const;
  void connect_at_init();
  void wait_for_connections();

  Parts parts_;
  std::size_t extent_;
  std::size_t exposed_;
  TransportOpener opener_;
  std::vector<std::unique_ptr<Queue>> queues_;
  std::optional<Proxy> proxy_;
};

}  // namespace railyard
