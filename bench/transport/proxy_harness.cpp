#include "transport/proxy_harness.hpp"

#include <algorithm>

#include "memory/shared_heap.hpp"
#include "topology/discover/discover.hpp"
#include "transport/producer.hpp"
#include "transport/sink_nic.hpp"

namespace railyard::bench {
namespace {

std::unique_ptr<Accelerator> first_accelerator(const Settings& settings) {
  std::unique_ptr<Accelerator> accelerator = make_accelerator();
  accelerator->choose_gpu(discover(settings), settings, 0);
  return accelerator;
}

template <class T>
MemoryBlock upload(Accelerator& accelerator, const T& value) {
  MemoryBlock block = accelerator.allocate_device(sizeof value);
  accelerator.copy(block.data(), &value, sizeof value);
  return block;
}

/// Plays a peer that does and says all that this PE does.
class EchoOutOfBand final : public OutOfBand {
 public:
  void send(int /*pe*/, std::string message) override { messages_.push_back(std::move(message)); }
  bool awaits_ack(int /*pe*/) const override { return !messages_.empty(); }
  std::string describe(int /*pe*/) const override { return "an echo"; }

  bool progress(const Deliver& deliver) override {
    const std::vector<std::string> messages = std::exchange(messages_, {});
    for (const std::string& message : messages) deliver(1, message);
    return !messages.empty();
  }

 private:
  std::vector<std::string> messages_;
};

RemotePe sink(int /*pe*/) { return {"the sink", {{.own = {kSinkName}, .peer = {kSinkName}, .stripe = 0}}}; }

constexpr std::array<detail::RouteEntry, 2> kRoutes{
    {{0}, {detail::kUnmapped, {RAILYARD_BACKEND_PROXY, RAILYARD_BACKEND_PROXY}}}};

}  // namespace

ProxyHarness::ProxyHarness()
    : settings_(parse_settings(process_environment())),
      accelerator_(first_accelerator(settings_)),
      heap_(make_shared_heap(kHeapAlignment, std::nullopt)),
      atomics_(*heap_),
      status_memory_(accelerator_->allocate_host(sizeof(detail::KernelStatus), std::nullopt)),
      kernel_status_(new(status_memory_.data()) detail::KernelStatus{}),
      queue_(queue_parts(), std::make_unique<EchoOutOfBand>()),
      routes_(upload(*accelerator_, kRoutes)),
      state_(upload(*accelerator_, detail::DeviceState{.routes = reinterpret_cast<detail::RouteEntry*>(routes_.data()),
                                                       .heap = reinterpret_cast<unsigned char*>(heap_->bytes().data()),
                                                       .heap_size = kHeapAlignment,
                                                       .kernel_status = kernel_status_,
                                                       .pe_count = 2,
                                                       .queues = {queue_.state_for_kernels()}})) {
  status_.mirror_to(&kernel_status_->aborted);
  accelerator_->prepare({}, kernel_status_);
  Dispatcher& dispatcher = queue_.dispatcher();
  dispatcher.set_extent(kHeapAlignment);
  while (!dispatcher.connections().endpoint(1).is_open()) dispatcher.progress();
}

Queue::Parts ProxyHarness::queue_parts() {
  const auto open = [this](const CandidatePath& path, std::size_t exposed, std::span<std::byte> scratch) {
    return open_verbs(path, {0, settings_, *heap_, exposed, scratch, allocate_pages, 1, 1, true}, nic_);
  };
  const auto allocate = [this](std::size_t bytes) { return accelerator_->allocate_host(bytes, std::nullopt); };
  return {0, 2, settings_, *heap_, atomics_, kHeapAlignment, allocate, open, sink};
}

void ProxyHarness::produce(std::uint64_t count, std::uint64_t stride, bool finish) {
  detail::HandleData handle{
      .state = reinterpret_cast<detail::DeviceState*>(state_.data()), .pe_count = 2, .queue_count = 1};
  std::ranges::fill(handle.near_offsets, detail::kUnmapped);
  launch_producer(handle, reinterpret_cast<std::uint64_t*>(heap_->bytes().data()), count, stride, finish);
  accelerator_->synchronize_all();
  status_.check();
}

void ProxyHarness::drain() {
  while (queue_.progress()) continue;
}

void ProxyHarness::start_proxy(const std::vector<int>& cpus) {
  proxy_.emplace(
      std::vector{&queue_}, status_, [this](const Error& error) { status_.fail(error); }, Proxy::Threads{.cpus = cpus});
}

}  // namespace railyard::bench
