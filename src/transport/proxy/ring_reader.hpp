#pragma once

#include <railyard/detail/protocol.hpp>
#include <span>

#include "base/stopwatch.hpp"
#include "transport/protocol/dispatcher.hpp"
#include "transport/proxy/late_puts.hpp"

namespace railyard {

/// The consumer's side of the ring that kernels fill.
class RingReader {
 public:
  /// The ring's size is a power of two.
  RingReader(std::span<detail::Request> ring, std::byte* bounce, detail::Mailbox& mailbox, Dispatcher& dispatcher);

  void start_chaos(std::uint64_t seed, std::span<const std::byte> heap) { late_puts_.emplace(seed, heap, dispatcher_); }

  /// Starts the puts that RAILYARD_CHAOS has held back. True if there were any.
  bool release_late_puts() { return late_puts_ && late_puts_->release(); }

  /// Starts one batch of requests, polls the network, and tells the kernels which requests are done. True if anything
  /// happened.
  bool step();

  /// The count of requests up to the last that is ready. Those of running kernels may be missing before it.
  std::uint64_t last_ready() const;
  std::uint64_t consumed() const { return consumed_; }

  /// If so, a kernel may have ended between claiming a slot and filling it.
  bool aborted() const { return __atomic_load_n(&mailbox_.aborted, __ATOMIC_ACQUIRE) != 0; }

 private:
  struct Batch {
    std::uint64_t ticket;
    std::uint64_t requests;
  };

  bool lets_batch_grow();
  bool drain();
  void report();

  bool is_ready(std::uint64_t request) const;

  /// Starts the first request, and perhaps more like it. Returns their number.
  std::size_t carry_out(std::span<const detail::Request> next);
  void put(int pe, std::uint64_t remote, Local from, std::size_t bytes);
  std::byte* bounce_slot(std::uint64_t index) const { return bounce_ + index * detail::kBounceBytes; }

  std::span<detail::Request> ring_;
  std::byte* bounce_;
  detail::Mailbox& mailbox_;
  Dispatcher& dispatcher_;
  std::uint64_t consumed_ = 0;
  std::optional<Stopwatch> lingering_;
  Fifo<Batch> batches_;
  std::optional<LatePuts> late_puts_;
};

}  // namespace railyard
