#include "runtime/doorbells.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "gpu/send_queue_kernels.hpp"
#include "transport/doorbell/doorbell_wireup.hpp"

namespace railyard {
namespace {

verbs::DoorbellWireup& wireup_of(Queue& queue) {
  return static_cast<verbs::DoorbellWireup&>(*queue.dispatcher().connections().service());
}

std::vector<int> peers_by_verbs(const RouteTable& routes) {
  std::vector<int> peers;
  for (const auto& [pe, route] : routes.network_routes) {
    if (route.via == Via::verbs) peers.push_back(pe);
  }
  return peers;
}

struct StreamOwner {
  Accelerator* accelerator;
  void operator()(NativeStream stream) const { accelerator->destroy_stream(stream); }
};

class VerbsDoorbells final : public Doorbells {
 public:
  explicit VerbsDoorbells(const Parts& parts)
      : parts_(parts),
        queues_({parts.accelerator, parts.settings, parts.sizes, parts.kernels.handle().state,
                 parts.placement.pe_count(), network_node(parts.placement.mine)},
                parts.network.verbs_nics()),
        probe_memory_(parts.accelerator.allocate_host(sizeof(SendQueueProbe), std::nullopt)),
        stream_(parts.accelerator.create_urgent_stream(), {&parts.accelerator}) {}

  /// It takes the locks itself, since the job may have failed.
  ~VerbsDoorbells() override {
    try {
      end_probe();
    } catch (const Error& error) {
      log(LogLevel::info, fmt::format("while ending the kernel's probe: {}", error.what()));
    }
    for (const auto& queue : parts_.network.queues()) {
      const std::unique_lock lock = queue->lock();
      wireup_of(*queue).detach();
    }
  }

  /// Throws unless kernels can post.
  void start(DoorbellChoice& choice) {
    const auto fall_back_to_cpu = [&](std::string why) {
      choice = {Doorbell::cpu, std::move(why)};
      if (parts_.settings.doorbell == Doorbell::gpu) fail(ErrorKind::system, "{}", choice.why);
      parts_.network.proxy().locked_all([&] { queues_.let_host_ring(); });
    };
    try {
      if (choice.ringer == Doorbell::gpu) queues_.let_kernels_ring();
    } catch (const Error& error) {
      fall_back_to_cpu(error.what());
    }
    connect_sample();
    queues_.upload_connected();
    std::optional<std::string> silent = probe();
    if (silent && choice.ringer == Doorbell::gpu) {
      fall_back_to_cpu(fmt::format(
          "nothing answered a kernel's doorbell on {}; turn off PCIe ACS, and put the IOMMU in pass-through mode",
          *silent));
      silent = probe();
    }
    if (silent) fail(ErrorKind::system, "nothing answered a kernel's request on {}", *silent);
    parts_.kernels.use_doorbells(parts_.routes, peers_by_verbs(parts_.routes), queues_.offers());
    for_each_wireup([](verbs::DoorbellWireup& wireup) { wireup.activate(); });
  }

  void quiet() override {
    const std::lock_guard lock(quiet_mutex_);
    std::uint32_t* const has_posted = &parts_.health.kernel_status().has_posted;
    if (__atomic_load_n(has_posted, __ATOMIC_ACQUIRE) == 0) return;
    __atomic_store_n(has_posted, 0, __ATOMIC_SEQ_CST);
    parts_.accelerator.run_watched("the kernel for a quiet of the host, which RAILYARD_DOORBELL=proxy does without,",
                                   [&] {
                                     launch_send_queue_quiet(parts_.kernels.handle().state, stream_.get());
                                     parts_.accelerator.synchronize(stream_.get());
                                   });
    parts_.health.check();
  }

  void refresh_keys() override {
    for_each_wireup([](verbs::DoorbellWireup& wireup) { wireup.refresh_keys(); });
  }

  std::vector<Count> counts() override {
    std::vector<Count> counts;
    for (const std::uint64_t requests : queues_.requests()) {
      const verbs::KernelPair& pair = queues_.pair(counts.size());
      counts.push_back({pair.pe, pair.connection.path().rail_name(), requests});
    }
    return counts;
  }

 private:
  template <class Work>
  void for_each_wireup(Work work) {
    for (const auto& queue : parts_.network.queues())
      parts_.network.proxy().locked(*queue, [&] { work(wireup_of(*queue)); });
  }

  /// Connects the peers that the proxy has probed, or else one, so that the kernel's probe has a target.
  void connect_sample() {
    unsigned index = 0;
    for_each_wireup([&](verbs::DoorbellWireup& wireup) {
      wireup.attach({queues_, parts_.health.kernel_status(), parts_.routes.entries, index++});
    });
    const std::vector<int> peers = peers_by_verbs(parts_.routes);
    std::vector<int> sample;
    std::ranges::copy_if(peers, std::back_inserter(sample),
                         [&](int pe) { return parts_.placement.plan.probes_at_init(parts_.placement.me, pe); });
    const auto takes_data = [&](int pe) { return !detail::is_mapped(parts_.routes.entries[pe].offset); };
    if (std::ranges::none_of(sample, takes_data)) {
      // The next in turn, so that no PE is asked by all.
      std::vector<int> others = peers;
      std::ranges::rotate(others, std::ranges::upper_bound(others, parts_.placement.me));
      const auto found = std::ranges::find_if(others, takes_data);
      sample.push_back(found != others.end() ? *found : others.front());
    }
    Proxy& proxy = parts_.network.proxy();
    for (const int pe : sample) {
      Queue& queue = *parts_.network.queues()[parts_.routes.entries[pe].via.queue];
      proxy.locked(queue, [&] { wireup_of(queue).want(pe); });
    }
    std::string refusal;
    for (const auto& queue : parts_.network.queues()) {
      parts_.network.wait_until(*queue, [&] { return wireup_of(*queue).is_settled(); });
    }
    bool has_connected = false;
    for_each_wireup([&](const verbs::DoorbellWireup& wireup) {
      has_connected |= wireup.has_connected();
      if (refusal.empty()) refusal = wireup.refusal();
    });
    if (!has_connected || (!refusal.empty() && forces_kernels_to_post(parts_.settings.doorbell))) {
      fail(ErrorKind::system, "{}", refusal.empty() ? "no peer's NIC takes atomics, and all else is direct" : refusal);
    }
  }

  /// Returns the path of a send queue that does not answer. Throws if one fails.
  std::optional<std::string> probe() {
    const Seconds patience = std::min(parts_.settings.timeout / 8, Seconds(3));
    auto* const probe = new (probe_memory_.data()) SendQueueProbe{};
    launch_send_queue_probe(parts_.kernels.handle().state, queues_.used(), probe, stream_.get());
    std::uint32_t passed = 0;
    Stopwatch stalled;
    for (Backoff backoff; passed < queues_.used() && __atomic_load_n(&probe->has_failed, __ATOMIC_ACQUIRE) == 0;) {
      const std::uint32_t now = __atomic_load_n(&probe->passed, __ATOMIC_ACQUIRE);
      if (std::exchange(passed, now) != now) stalled = {};
      if (stalled.elapsed() > patience) break;
      parts_.network.proxy().progress() ? backoff.reset() : backoff.wait();
    }
    end_probe();
    if (probe->passed == queues_.used()) return std::nullopt;
    const verbs::KernelPair& pair = queues_.pair(probe->passed);
    if (probe->has_failed == 0) return pair.path;
    fail(ErrorKind::system, "a kernel's probe has failed on {}: {}", pair.path,
         pair.pair->has_stopped() ? ibv_wc_status_str(queues_.cause_of(pair)) : "it fetched a wrong value");
  }

  void end_probe() {
    __atomic_store_n(&reinterpret_cast<SendQueueProbe*>(probe_memory_.data())->is_cancelled, 1, __ATOMIC_RELEASE);
    parts_.accelerator.synchronize(stream_.get());
  }

  Parts parts_;
  verbs::SendQueues queues_;
  MemoryBlock probe_memory_;
  std::unique_ptr<void, StreamOwner> stream_;
  std::mutex quiet_mutex_;
};

}  // namespace

DoorbellChoice plan_doorbell(const Placement& placement, const RouteTable& routes, const Settings& settings,
                             Network& network) {
  DoorbellFacts facts;
  if (const auto nics = network.verbs_nics(); !nics.empty() && !peers_by_verbs(routes).empty()) {
    const verbs::Nic& main = *nics.front();
    facts = {main.device().name(), family_of_vendor(main.device().limits().vendor_id), main.heap().is_reached()};
  }
  DoorbellChoice choice = choose_doorbell(facts, settings);
  if (routes.sends_data_by_network()) require_as_forced(choice, settings);
  for (const auto& [pe, route] : routes.network_routes) {
    if (route.via == Via::verbs || detail::is_mapped(routes.entries[pe].offset)) continue;
    require_as_forced({Doorbell::proxy, fmt::format("libfabric carries the route to {}", placement.names[pe])},
                      settings);
  }
  return choice;
}

SendQueueSizes plan_send_queues(const RouteTable& routes, const Settings& settings, const HeapMemory& heap) {
  // All lanes of an AMD GPU's wavefront are one cohort, which may fill half of a ring.
  constexpr unsigned kLeastOnAmd = 2 * 64;
  std::size_t rails = 0;
  for (const int pe : peers_by_verbs(routes)) {
    rails += detail::is_mapped(routes.entries[pe].offset) ? 1 : routes.network_routes.at(pe).rails.size();
  }
  const std::optional<HeapGpu> gpu = heap.gpu();
  return size_send_queues(rails, gpu && gpu->is_amd ? kLeastOnAmd : 0, settings);
}

std::unique_ptr<Doorbells> start_doorbells(const Doorbells::Parts& parts, DoorbellChoice& choice) {
  const Doorbell planned = choice.ringer;
  std::unique_ptr<VerbsDoorbells> doorbells;
  try {
    doorbells = std::make_unique<VerbsDoorbells>(parts);
    doorbells->start(choice);
  } catch (const Error& error) {
    parts.health.check();
    doorbells.reset();
    choice = {Doorbell::proxy, error.what()};
  }
  const bool matters = parts.routes.sends_data_by_network();
  if (matters) require_as_forced(choice, parts.settings);
  // A machine's first PE speaks for the others, which most likely fare the same.
  if (matters && choice.ringer != planned && parts.placement.is_first_on_its_machine()) {
    log(LogLevel::warning, fmt::format("{}, since {}. RAILYARD_DOORBELL={} chooses that without this warning",
                                       choice.ringer == Doorbell::cpu ? "a host thread rings the NICs for kernels"
                                                                      : "kernels send through the proxy",
                                       choice.why, to_string(choice.ringer)));
  }
  return doorbells;
}

void serve_doorbells(Queue& queue, const Settings& settings) {
  ConnectionManager& connections = queue.dispatcher().connections();
  connections.set_service(std::make_unique<verbs::DoorbellWireup>(connections, settings));
}

}  // namespace railyard
