#include "transport/sunk_job.hpp"

#include <algorithm>

#include "memory/shared_heap.hpp"
#include "topology/discover/discover.hpp"
#include "transport/producer.hpp"
#include "transport/sink_nic.hpp"
#include "transport/verbs/verbs_transport.hpp"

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

FarPe sink(int /*pe*/) { return {"the sink", {{.own = {kSinkName}, .peer = {kSinkName}, .stripe = 0}}}; }

}  // namespace

bool SunkJob::Echo::exchange(const Deliver& deliver) {
  const std::vector<std::string> letters = std::exchange(letters_, {});
  for (const std::string& letter : letters) deliver(1, letter);
  return !letters.empty();
}

SunkJob::SunkJob()
    : settings_(parse_settings(process_environment())),
      accelerator_(first_accelerator(settings_)),
      heap_(make_shared_heap(kHeapAlignment, std::nullopt)),
      mailbox_memory_(accelerator_->allocate_host(sizeof(detail::Mailbox), std::nullopt)),
      mailbox_(new(mailbox_memory_.data()) detail::Mailbox{}),
      ring_(accelerator_->allocate_host(depth() * sizeof(detail::Request), std::nullopt)),
      scratch_(allocate_pages(Dispatcher::kScratchBytes, std::nullopt)),
      routes_(upload(*accelerator_, std::array<detail::RouteEntry, 2>{{{0}, {detail::kUnmapped}}})),
      state_(upload(*accelerator_,
                    detail::DeviceState{.routes = reinterpret_cast<const detail::RouteEntry*>(routes_.data()),
                                        .heap = heap_->bytes().data(),
                                        .heap_size = kHeapAlignment,
                                        .mailbox = mailbox_,
                                        .ring = reinterpret_cast<detail::Request*>(ring_.data()),
                                        .ring_mask = static_cast<std::uint32_t>(depth() - 1),
                                        .pe_count = 2})),
      transports_(
          [this](const CandidatePath& way, std::size_t exposed) {
            return open_verbs(way,
                              {0, settings_, *heap_, exposed, scratch_.bytes(), allocate_pages, 1, 1, true, false});
          },
          kHeapAlignment),
      dispatcher_({{0, 2, mail_, transports_, sink, scratch_.bytes(), settings_.timeout}, *heap_, status_}),
      reader_({reinterpret_cast<detail::Request*>(ring_.data()), depth()}, nullptr, *mailbox_, dispatcher_) {
  status_.mirror_to(&mailbox_->aborted);
  accelerator_->prepare({}, mailbox_);
  dispatcher_.set_extent(kHeapAlignment);
  while (!dispatcher_.switchboard().channel(1).is_open()) dispatcher_.poll();
}

void SunkJob::produce(std::uint64_t count, std::uint64_t stride, bool finish) {
  detail::HandleData handle{
      .state = reinterpret_cast<detail::DeviceState*>(state_.data()), .pe_count = 2, .has_queue = true};
  std::ranges::fill(handle.near_offsets, detail::kUnmapped);
  launch_producer(handle, reinterpret_cast<std::uint64_t*>(heap_->bytes().data()), count, stride, finish);
  accelerator_->synchronize_all();
  status_.check();
}

void SunkJob::drain() {
  while (reader_.step()) continue;
}

void SunkJob::start_proxy(const std::vector<int>& cpus) {
  proxy_.emplace(dispatcher_, reader_, status_, [this](const Error& error) { status_.fail(error); }, cpus);
}

}  // namespace railyard::bench
