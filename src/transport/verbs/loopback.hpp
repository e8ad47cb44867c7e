#pragma once

#include "base/stopwatch.hpp"
#include "transport/verbs/queue_pair.hpp"

namespace railyard::verbs {

/// A queue pair connected to itself, through which a NIC works on this PE's own heap. Each call waits for its
/// result, on a completion queue that nothing else uses.
class Loopback {
 public:
  /// `heap` is the address of a registration whose key `heap_key` follows.
  Loopback(const Device& device, Source source, std::uint64_t heap, const std::uint32_t& heap_key,
           const Settings& settings);

  /// A read cannot overtake the NIC's earlier writes on their path to the heap.
  void flush();

  /// Whether the provider's fetch-add adds what it is given. It is tried on a word of the loopback's own.
  bool adds_right();

  /// Any update. One of 4 bytes is a read and a write, so nothing else may update that word meanwhile.
  std::uint64_t atomic(std::uint64_t offset, WordUpdate update);

 private:
  std::uint64_t nic_atomic(std::uint64_t offset, WordUpdate update);
  std::uint32_t read_and_write(std::uint64_t offset, WordUpdate update);
  std::uint64_t run(ibv_send_wr& request, std::uint32_t bytes = sizeof(std::uint64_t));

  std::uint64_t heap_;
  const std::uint32_t& heap_key_;
  Seconds timeout_;
  MemoryBlock result_;
  Region result_region_;
  CompletionQueue completions_;
  QueuePair pair_;
};

}  // namespace railyard::verbs
