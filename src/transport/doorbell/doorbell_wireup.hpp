#pragma once

#include <list>

#include "transport/connection/connection_manager.hpp"
#include "transport/doorbell/send_queues.hpp"

namespace railyard::verbs {

/// Connects the kernels' send queues to the peers of one queue, then rings them if the host must, and watches them.
///
/// A send queue carries requests one way. Its far end is a plain queue pair, which the peer makes when it is asked. So
/// the two PEs need not agree on who rings, nor have NICs of one family.
class DoorbellWireup final : public QueueService {
 public:
  /// All of these outlive their use.
  struct Kernels {
    SendQueues& queues;
    detail::KernelStatus& status;
    std::span<const detail::RouteEntry> host_routes;
    unsigned queue;
  };

  DoorbellWireup(ConnectionManager& connections, const Settings& settings)
      : connections_(connections), settings_(settings) {}

  void receive(int from, std::string_view message) override;
  bool progress() override;

  /// Without kernels it only answers its peers.
  void attach(const Kernels& kernels) { kernels_.emplace(kernels); }
  void detach();

  /// Starts to connect, unless it has before.
  void want(int pe);
  bool is_settled() const { return connecting_.empty(); }
  bool has_connected() const { return !pairs_.empty(); }

  /// The first reason why a peer's data has got no send queue. Empty if there is none.
  const std::string& refusal() const { return refusal_; }

  /// Ends init: from now on a failure ends the job.
  void activate() { is_active_ = true; }

  /// Call once the heaps have grown and the proxy has their keys.
  void refresh_keys();

 private:
  struct Connecting {
    int pe;
    std::vector<KernelPair*> pairs;  ///< Empty until the proxy's connections are up.
    Stopwatch waited;
  };

  void answer(int from, std::string_view request);
  void take_answer(int from, std::string_view answer, bool is_refusal);
  bool ask(Connecting& peer);
  std::vector<const Connection*> rails_to(int pe) const;
  void give_up(int pe, const std::string& why);
  void take_wishes();
  void watch();
  bool is_mapped(int pe) const { return detail::is_mapped(kernels_->host_routes[pe].offset); }

  ConnectionManager& connections_;
  const Settings& settings_;
  std::optional<Kernels> kernels_;
  std::list<Connecting> connecting_;
  std::vector<KernelPair*> pairs_;
  std::string refusal_;
  bool is_active_ = false;
  std::size_t watched_ = 0;
  Stopwatch since_watch_;
};

}  // namespace railyard::verbs
