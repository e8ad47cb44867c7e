#pragma once

#include <railyard/detail/protocol.hpp>
#include <span>

#include "base/stopwatch.hpp"
#include "transport/protocol/dispatcher.hpp"
#include "transport/proxy/late_puts.hpp"

namespace railyard {

/// The host's side of the ring that kernels fill (device/backend/proxy_ring.hpp). It turns requests into calls of the
/// dispatcher, and has their completion reported where the kernels look for it.
class RingReader {
 public:
  /// The pinned memory that detail::QueueState points to.
  struct Memory {
    std::span<detail::Request> ring;  ///< Its size is a power of two.
    std::byte* bounce;
    detail::QueueProgress* progress;
    std::span<std::uint64_t> completed;
  };

  RingReader(const Memory& memory, Dispatcher& dispatcher);

  void start_chaos(std::uint64_t seed, std::span<const std::byte> heap) { late_puts_.emplace(seed, heap, dispatcher_); }

  /// Starts the puts that RAILYARD_CHAOS has held back. True if there were any.
  bool release_late_puts() { return late_puts_ && late_puts_->release(); }

  /// Starts one batch of requests. True if anything happened.
  bool progress();

  /// One past the number of the last request that is ready. Those of running kernels may be missing before it.
  std::uint64_t ready_end() const;
  std::uint64_t consumed() const { return consumed_; }

 private:
  bool waits_for_a_full_batch();
  bool read_batch();
  bool is_ready(std::uint64_t number) const;

  /// Starts the first request, and perhaps more like it. Returns their number, which is 0 if the peer is congested.
  std::size_t carry_out(std::span<detail::Request> next);
  std::size_t put_values(int pe, std::span<const detail::Request> next, std::size_t width);
  void put(int pe, std::uint64_t remote, Local from, std::size_t bytes);
  std::byte* bounce_slot(std::uint64_t index) const { return memory_.bounce + index * detail::kBounceBytes; }

  Memory memory_;
  Dispatcher& dispatcher_;
  std::uint64_t consumed_ = 0;
  std::optional<Stopwatch> since_large_batch_;
  std::vector<int> awaited_pes_;  ///< Those with a request in this batch that a kernel may wait for.
  std::vector<bool> is_awaited_;
  std::optional<LatePuts> late_puts_;
};

}  // namespace railyard
