#pragma once

#include "gpu/accelerator.hpp"
#include "transport/proxy/proxy.hpp"

namespace railyard::bench {

/// One PE's ring, dispatcher and verbs transport, as in a job, with a sink where the NIC would be.
class SunkJob {
 public:
  SunkJob();

  /// Returns once the kernel has ended. Unless it is to `finish`, the ring must have room for all its puts.
  void produce(std::uint64_t count, std::uint64_t stride, bool finish);

  /// The proxy's work on what the ring holds, on the caller's thread. Callgrind finds it by name.
  [[gnu::noinline]] void drain();

  void start_proxy(const std::vector<int>& cpus);
  void keep_kernels_on(const std::vector<int>& cpus) { accelerator_->prepare(cpus, mailbox_); }
  std::size_t depth() const { return settings_.queue_depth; }

 private:
  /// Plays a peer that does and says all that this PE does.
  class Echo final : public Mail {
   public:
    void post(int /*pe*/, std::string letter) override { letters_.push_back(std::move(letter)); }
    bool exchange(const Deliver& deliver) override;
    bool is_under_way(int /*pe*/) const override { return !letters_.empty(); }
    std::string describe(int /*pe*/) const override { return "an echo"; }

   private:
    std::vector<std::string> letters_;
  };

  Settings settings_;
  std::unique_ptr<Accelerator> accelerator_;
  std::unique_ptr<HeapMemory> heap_;
  MemoryBlock mailbox_memory_;
  detail::Mailbox* mailbox_;
  MemoryBlock ring_;
  MemoryBlock scratch_;
  MemoryBlock routes_;
  MemoryBlock state_;
  JobStatus status_;
  Echo mail_;
  TransportSet transports_;
  Dispatcher dispatcher_;
  RingReader reader_;
  std::optional<Proxy> proxy_;
};

}  // namespace railyard::bench
