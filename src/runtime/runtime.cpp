#include "runtime/runtime.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/descriptor_limit.hpp"
#include "base/fallbacks.hpp"
#include "base/setting_help.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "memory/numa.hpp"
#include "memory/program_image.hpp"

namespace railyard {
namespace {

/// Mappings from other machines and multicast both need memory that has a fabric handle.
std::unique_ptr<HeapMemory> allocate_heap(Accelerator& accelerator, const Placement& placement, std::size_t bytes,
                                          bool wants_multicast) {
  const std::optional<int> node = placeable_node(placement.mine.numa);
  const bool spans_machines = placement.plan.maps_other_machines(placement.me);
  if (!spans_machines && !wants_multicast) return accelerator.allocate_heap(bytes, node);
  try {
    return accelerator.allocate_domain_heap(bytes, node);
  } catch (const Error& error) {
    std::unique_ptr<HeapMemory> heap = accelerator.allocate_heap(bytes, node);
    log(spans_machines ? LogLevel::warning : LogLevel::info,
        fmt::format("{}, since {}",
                    spans_machines ? "the other machines of the link domain will take the network to this PE"
                                   : "reductions do without NVLink multicast",
                    error.what()));
    return heap;
  }
}

/// A PE has a socket for each TCP peer, and two while both connect at once. A GPU's driver may keep a descriptor for
/// each mapped heap, and the root has a socket for each PE.
constexpr std::size_t kDescriptorsPerPe = 3;

/// Not an error, since a large job connects only the pairs that talk. The first PE of each machine speaks for it.
void warn_of_few_descriptors(const Placement& placement, const RouteTable& routes, std::size_t limit) {
  constexpr std::size_t kBesidePeers = 64;
  const std::size_t peers = std::ranges::count_if(
      routes.network_routes, [](const auto& route) { return route.second.candidates.front().is_tcp(); });
  if (peers == 0 || peers + kBesidePeers <= limit || !placement.is_first_on_its_machine()) return;
  log(LogLevel::warning, fmt::format("over TCP this PE needs a descriptor for each of {} peers, but may open only {} "
                                     "in all; raise the hard limit (ulimit -Hn) to {}",
                                     peers, limit, kDescriptorsPerPe * placement.pe_count() + kBesidePeers));
}

}  // namespace

Runtime::Runtime(std::unique_ptr<Accelerator> accelerator, const InitOptions& options, const detail::ApiOptions& api)
    : accelerator_(std::move(accelerator)) {
  const Environment environment = with_fallbacks(process_environment(), api.fallbacks);
  settings_ = parse_settings(environment);
  set_log_level(settings_.log_level);
  if (!settings_.trace.empty()) timeline_.emplace(settings_.trace_events);
  bootstrap_ = join_job(environment, settings_, options, [this](const Error& error) { status_.fail(error); });
  set_log_source(fmt::format("PE {}", bootstrap_->rank()));
  try {
    start(environment, api.shares_image);
  } catch (const Error& error) {
    // An error of this PE's own says more than the news of a peer that met the same one.
    if (status_.fail(error)) bootstrap_->abort(error.what());
    throw Error(error.kind(), fmt::format("PE {}: init: {}", bootstrap_->rank(), error.what()));
  }
}

Runtime::~Runtime() {
  diagnosis_->stop();
  end_kernels();
  for (NativeStream stream : streams_) accelerator_->destroy_stream(stream);
}

void Runtime::start(const Environment& environment, bool shares_image) {
  if (bootstrap_->rank() == 0) {
    for (const std::string& warning : unknown_setting_warnings(environment)) log(LogLevel::warning, warning);
  }
  const std::size_t descriptor_limit = allow_descriptors(kDescriptorsPerPe * bootstrap_->size());
  const ProgramImage image;
  const std::size_t image_bytes = shares_image ? image.bytes().size() : 0;
  placement_ = place_job(*bootstrap_, *accelerator_, environment, settings_, image_bytes);
  set_preferred_cpus(placement_->mine.cpus);
  health_.emplace(status_, *bootstrap_, *accelerator_, network_node(placement_->mine));
  accelerator_->prepare(placement_->mine.cpus, &health_->kernel_status());

  std::vector<Route> routes;
  routes.reserve(pe_count());
  for (int pe = 0; pe < pe_count(); ++pe) routes.push_back(placement_->plan.route(me(), pe));
  const RelayLayout relays(*bootstrap_, *placement_, routes, Teams::header_bytes(pe_count()), settings_.queues);

  // Kernels look for the scratch buffer just before the program's part, and for their eager buffers at the very end.
  const std::size_t header = Teams::header_bytes(pe_count()) + relays.bytes() + detail::kScratchBytes;
  const std::size_t capacity = image_bytes + round_up(settings_.heap_size, HeapAllocator::kGranule);
  const bool wants_multicast = placement_->plan.wants_multicast(me());
  memory_ = allocate_heap(*accelerator_, *placement_,
                          round_up(header + capacity + detail::kAllEagerBytes, kHeapAlignment), wants_multicast);

  routes_ = make_route_table(*bootstrap_, *placement_, routes, *memory_, settings_.queues);
  multicast_ = start_multicast(*bootstrap_, routes_->islands, *memory_, wants_multicast);
  if (routes_->queue_count != 0) {
    warn_of_few_descriptors(*placement_, *routes_, descriptor_limit);
    if (!placement_->proxies_have_cores() && spin_budget() != 0) set_oversubscription(Oversubscription::sometimes);
    network_ = std::make_unique<Network>(
        Network::Parts{*bootstrap_, *accelerator_, *placement_, *routes_, settings_, *memory_, *health_}, relays,
        header);
  }
  start_kernel_side(header, !shares_image);  // only OpenSHMEM shares it
  buffers_.emplace(*accelerator_, *memory_, kernels_->handle(), network_.get());
  symmetric_buffers_.emplace(*bootstrap_, *accelerator_, *memory_, *routes_, *buffers_, *kernels_, network_.get());
  census_.emplace(health_->kernel_status(), *memory_, [this](unsigned slot) { return teams_->peek_at_slot(slot); });
  host_.emplace(*accelerator_, *memory_, *buffers_, *symmetric_buffers_, *routes_, kernels_->handle(),
                network_ ? &network_->proxy() : nullptr, doorbells_.get(), *health_, *census_);
  heap_.emplace(*memory_, header, capacity, *bootstrap_);
  teams_.emplace(me(), routes_->islands, *host_, *health_, *accelerator_, heap_->extent());
  start_diagnosis(!shares_image);  // also the barrier that the teams need
  if (!shares_image) return;

  auto* const twin = static_cast<std::byte*>(allocate(image_bytes, page_size(), WhenFull::fail));
  image.share_with(twin);
  const auto own = reinterpret_cast<std::uintptr_t>(image.bytes().data());
  census_->allocations().set_image(own);
  shared_image_ = {own, image_bytes, reinterpret_cast<std::uintptr_t>(twin) - own};
  bootstrap_->barrier();
}

void Runtime::start_kernel_side(std::size_t header, bool has_kernels) {
  if (network_) {
    doorbell_ = has_kernels ? plan_doorbell(*placement_, *routes_, settings_, *network_)
                            : DoorbellChoice{Doorbell::proxy, "an OpenSHMEM program has no kernels"};
  }
  const bool may_ring = doorbell_.ringer != Doorbell::proxy;
  const SendQueueSizes sizes = may_ring ? plan_send_queues(*routes_, settings_, *memory_) : SendQueueSizes();
  kernels_.emplace(*accelerator_, *placement_, *routes_, *memory_, health_->kernel_status(), network_.get(),
                   settings_.check, sizes.count, header);
  kernels_->use_multicast(multicast_, *memory_);
  if (may_ring) {
    doorbells_ = start_doorbells(
        {*accelerator_, *placement_, *routes_, settings_, *health_, *network_, *kernels_, sizes}, doorbell_);
  }
  if (network_)
    log(LogLevel::info, fmt::format("doorbell {}: {}", to_string(doorbell_.ringer), doorbell_.explanation()));
}

void Runtime::start_diagnosis(bool has_kernels) {
  // To count what kernels have posted would take a copy from the GPU, which a stuck kernel may hold back.
  const auto counters = [this] { return NetworkCounters{network_.get(), nullptr}.describe(me(), *routes_, doorbell_); };
  Diagnosis::Parts parts{*bootstrap_, *placement_, settings_, status_, *health_, *census_, counters};
  if (timeline_) {
    parts.trace.emplace(Trace::Parts{*timeline_, *accelerator_, *placement_, *routes_, settings_,
                                     has_kernels ? &*kernels_ : nullptr, heap_->start(), memory_->bytes().size()});
  }
  diagnosis_.emplace(std::move(parts));
}

void Runtime::finish() {
  if (network_) network_->proxy().start();
  try {
    synchronize_device("finalize (waiting for its kernels)");
    teams_->sync_all(detail::Collective::finalize);
    // All flags of that sync have arrived only once every PE has left it.
    bootstrap_->barrier();
    if (network_) network_->proxy().stop();
    if (Trace* const trace = diagnosis_->trace()) {
      trace->read_gpu_clock();
      trace->close();
    }
    if (settings_.stats) fmt::print(stderr, "{}", counters().describe(me(), *routes_, doorbell_));
    // A GPU's heap must outlive its peers' mappings, and a connection its far end's last poll.
    multicast_ = {};
    take_mappings();
    bootstrap_->leave();
  } catch (const Error& error) {
    health_->fail(error);
    status_.check();
  }
}

void Runtime::exit_all(int status) {
  diagnosis_->write_all_traces();
  bootstrap_->exit_job(status);
}

std::vector<MemoryBlock> Runtime::take_mappings() {
  std::vector<MemoryBlock> mappings = symmetric_buffers_->take_mappings();
  for (MemoryBlock& mapping : std::exchange(routes_->mappings, {})) mappings.push_back(std::move(mapping));
  return mappings;
}

std::shared_ptr<void> Runtime::share_memory() {
  // A peer may free its GPU's heap as soon as the job has ended, so no mapping of that may stay.
  if (heap_on_gpu()) return memory_;
  return std::make_shared<std::pair<std::shared_ptr<HeapMemory>, std::vector<MemoryBlock>>>(memory_, take_mappings());
}

void Runtime::pause() {
  if (network_) network_->proxy().stop();
  if (Trace* const trace = diagnosis_->trace()) trace->write();
}

void* Runtime::allocate(std::size_t bytes, std::size_t alignment, WhenFull when_full, WhenUnequal when_unequal) {
  teams_->sync_all(detail::Collective::allocate);
  void* const pointer = heap_->allocate(bytes, alignment, when_full, when_unequal);
  if (pointer != nullptr) census_->allocations().add(pointer, bytes, heap_->size_of(pointer));
  if (network_) network_->extend(heap_->extent());
  kernels_->set_extent(heap_->extent());
  // All have each other's keys after this. They also leave together, on which programs that skip a barrier rely.
  teams_->sync_all(detail::Collective::allocate);
  if (doorbells_) doorbells_->refresh_keys();
  return pointer;
}

void Runtime::deallocate(void* pointer) {
  teams_->sync_all(detail::Collective::deallocate);
  heap_->deallocate(pointer);
  census_->allocations().remove(pointer);
}

const detail::HandleData& Runtime::handle_for_kernels() {
  if (network_) {
    network_->proxy().expect_kernels();
    // Kernels keep the proxies awake.
    if (!placement_->proxies_have_cores()) set_oversubscription(Oversubscription::always);
  }
  return kernels_->handle();
}

NativeStream Runtime::create_stream() {
  const std::lock_guard lock(streams_mutex_);
  return *streams_.insert(accelerator_->create_stream()).first;
}

bool Runtime::destroy_stream(NativeStream stream) {
  {
    const std::lock_guard lock(streams_mutex_);
    if (streams_.erase(stream) == 0) return false;
  }
  accelerator_->destroy_stream(stream);
  return true;
}

void Runtime::synchronize(NativeStream stream) {
  const HostWait waiting(*census_, "synchronize");
  const TracedSpan span(Timeline::Kind::wait, "synchronize", -1, 0, 0);
  InterruptCheck interrupts;
  for (Backoff backoff; interrupt_hook != nullptr && !accelerator_->is_idle(stream); backoff.wait()) interrupts.poll();
  try {
    accelerator_->synchronize(stream);
  } catch (const Error& error) {
    health_->fail(error);
  }
  health_->check();
}

void Runtime::synchronize_device(const char* call) {
  health_->check();
  {
    const HostWait waiting(*census_, call);
    accelerator_->synchronize_all();
  }
  health_->check();
}

void Runtime::end_kernels() noexcept {
  status_.fail({ErrorKind::usage, "the job has ended"});
  try {
    accelerator_->synchronize_all();
  } catch (const Error& error) {
    log(LogLevel::info, fmt::format("while ending the kernels: {}", error.what()));
  }
}

}  // namespace railyard
