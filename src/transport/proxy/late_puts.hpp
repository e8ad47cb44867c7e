#pragma once

#include <list>
#include <random>

#include "transport/protocol/dispatcher.hpp"

namespace railyard {

/// RAILYARD_CHAOS for the network: holds copies of the kernels' puts back, so that later requests overtake them.
class LatePuts {
 public:
  /// The heap is in host memory, as the CPU target's is.
  LatePuts(std::uint64_t seed, std::span<const std::byte> heap, Dispatcher& dispatcher)
      : random_(seed), heap_(heap), dispatcher_(dispatcher) {}

  /// False if the put is to leave now. Otherwise its source is free.
  bool hold(int pe, std::uint64_t remote, Local from, std::size_t bytes);

  /// Starts the puts that are due. True while any is held.
  bool step();

  /// Starts all that are held, ahead of a fence, a signal or a quiet. True if there were any.
  bool release();

 private:
  using Clock = std::chrono::steady_clock;

  struct Put {
    int pe;
    std::uint64_t remote;
    std::vector<std::byte> data;
    Clock::time_point due;
    std::uint64_t data_is_free = 0;
  };

  void start_due(Clock::time_point now);

  std::mt19937_64 random_;
  std::span<const std::byte> heap_;
  Dispatcher& dispatcher_;
  std::list<Put> held_;     ///< The earliest due first.
  std::list<Put> started_;  ///< The dispatcher may still read their data.
};

}  // namespace railyard
