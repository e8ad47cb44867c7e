#include "transport/proxy/queue.hpp"

#include "base/backoff.hpp"

namespace railyard {
namespace {

RingReader::Memory lay_out(std::byte* shared, std::size_t depth, std::size_t pe_count, std::byte* bounce) {
  auto* const ring = reinterpret_cast<detail::Request*>(shared);
  auto* const progress = reinterpret_cast<detail::QueueProgress*>(ring + depth);
  return {{ring, depth}, bounce, progress, {reinterpret_cast<std::uint64_t*>(progress + 1), pe_count}};
}

}  // namespace

Queue::Queue(const Parts& parts, std::unique_ptr<OutOfBand> out_of_band)
    : shared_(parts.allocate_pinned(parts.settings.queue_depth * sizeof(detail::Request) +
                                    sizeof(detail::QueueProgress) + parts.pe_count * sizeof(std::uint64_t))),
      scratch_(parts.allocate_pinned(Dispatcher::kScratchBytes + detail::kBounceSlots * detail::kBounceBytes)),
      memory_(lay_out(shared_.data(), parts.settings.queue_depth, parts.pe_count,
                      scratch_.data() + Dispatcher::kScratchBytes)),
      out_of_band_(std::move(out_of_band)),
      transports_([this, open = parts.open_transport](
                      const CandidatePath& path, std::size_t exposed) { return open(path, exposed, scratch_.bytes()); },
                  parts.exposed),
      dispatcher_({.connections = {.wireup = {.me = parts.me,
                                              .queue = parts.index,
                                              .out_of_band = *out_of_band_,
                                              .transports = transports_,
                                              .timeout = parts.settings.timeout,
                                              .failover = parts.settings.failover,
                                              .skips_bad_ports = parts.pe_count > parts.settings.prove_all_up_to},
                                   .pe_count = parts.pe_count,
                                   .describe_pe = parts.describe_pe},
                   .scratch = scratch_.bytes(),
                   .heap = parts.heap,
                   .atomics = parts.atomics,
                   .mapped_pes = parts.mapped_pes,
                   .relays = parts.relays}),
      reader_(memory_, dispatcher_) {}

detail::QueueState Queue::state_for_kernels() const {
  return {.ring = memory_.ring.data(),
          .bounce = reinterpret_cast<unsigned char*>(memory_.bounce),
          .progress = memory_.progress,
          .completed = memory_.completed.data(),
          .ring_mask = static_cast<std::uint32_t>(memory_.ring.size() - 1)};
}

std::unique_lock<std::mutex> Queue::try_lock() {
  if (waiting_hosts_.load(std::memory_order_relaxed) != 0) return {};
  return {mutex_, std::try_to_lock};
}

std::unique_lock<std::mutex> Queue::wait_for_lock() {
  // The proxy's turn is short, and it starts no other meanwhile, so spinning mostly saves a sleep.
  waiting_hosts_.fetch_add(1, std::memory_order_relaxed);
  std::unique_lock lock(mutex_, std::defer_lock);
  for (Backoff backoff; backoff.spinning() && !lock.try_lock();) backoff.wait();
  if (!lock) lock.lock();
  waiting_hosts_.fetch_sub(1, std::memory_order_relaxed);
  return lock;
}

CompletionFlag Queue::start_quiet() {
  const CompletionFlag flag{&host_quiets_done_, ++host_quiets_started_};
  dispatcher_.quiet(flag);
  end_burst();
  return flag;
}

}  // namespace railyard
