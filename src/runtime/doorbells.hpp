#pragma once

#include "runtime/kernel_state.hpp"

namespace railyard {

/// The doorbell back end of a running job. It is an interface since a build may lack verbs.
class Doorbells {
 public:
  /// All of these outlive it.
  struct Parts {
    Accelerator& accelerator;
    const Placement& placement;
    const RouteTable& routes;
    const Settings& settings;
    Health& health;
    Network& network;
    KernelState& kernels;
    SendQueueSizes sizes;
  };

  /// What kernels have posted to one send queue.
  struct Count {
    int pe;
    std::string rail;
    std::uint64_t requests;
  };

  virtual ~Doorbells() = default;

  /// Completes what kernels have posted. It launches one of its own if there is anything.
  virtual void quiet() = 0;

  /// Call once every PE has returned from Network::extend().
  virtual void refresh_keys() = 0;

  virtual std::vector<Count> counts() = 0;
};

/// Who rings as far as is known before a kernel's probe. Throws if RAILYARD_DOORBELL forces another.
DoorbellChoice plan_doorbell(const Placement& placement, const RouteTable& routes, const Settings& settings,
                             Network& network);

/// For a choice other than the proxy.
SendQueueSizes plan_send_queues(const RouteTable& routes, const Settings& settings, const HeapMemory& heap);

/// Tries the ringers from the chosen one on, and leaves the first that works in `choice`. Null if that is the proxy.
std::unique_ptr<Doorbells> start_doorbells(const Doorbells::Parts& parts, DoorbellChoice& choice);

/// Lets a queue answer the peers whose kernels ring.
void serve_doorbells(Queue& queue, const Settings& settings);

}  // namespace railyard
