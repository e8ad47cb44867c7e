#pragma once

#include "transport/connection/endpoint.hpp"
#include "transport/connection/queue_service.hpp"

namespace railyard {

/// Owns a queue's endpoints. It makes each when either end first needs it, passes out-of-band messages to them, and
/// ends the job if a peer stays silent.
class ConnectionManager {
 public:
  /// How much scratch memory its probes need.
  static constexpr std::size_t kScratchBytes = 8192;

  struct Parts {
    WireupOptions wireup;
    int pe_count;
    std::function<RemotePe(int pe)> describe_pe;  ///< Throws for one that no network reaches.
  };

  ConnectionManager(const Parts& parts, std::span<std::byte> scratch, ActiveMessages& messages, OwnHeap& heap);

  /// The first call starts to connect, at once unless very many are doing so.
  Endpoint& endpoint(int pe);

  /// By PE. Null for those that have never been connected.
  std::span<const std::unique_ptr<Endpoint>> endpoints() const { return endpoints_; }

  OutOfBand& out_of_band() const { return context_.out_of_band; }

  /// Null until it is set.
  QueueService* service() const { return service_.get(); }
  void set_service(std::unique_ptr<QueueService> service) { service_ = std::move(service); }

  /// Polls the transports, and now and then the out-of-band channel. True if something happened. Throws if a peer can
  /// no longer be reached, or has been silent for too long.
  bool progress();

  /// Opens more of the heap to the peers. All have their new keys once is_settled().
  void expose(std::size_t bytes);

  /// Every endpoint is open, and each peer has its keys.
  bool is_settled() const { return unopened_.empty() && queued_.empty() && awaiting_keys_.empty(); }

 private:
  bool progress_wireups(std::chrono::nanoseconds now);
  void tick(Seconds passed);
  void start_queued(std::size_t count);
  void list_if_unopened(Endpoint& endpoint);
  [[noreturn]] void fail_on_silence(int pe) const;

  WireupContext context_;
  std::function<RemotePe(int)> describe_pe_;
  std::span<std::byte> scratch_;
  ActiveMessages& messages_;
  OwnHeap& heap_;
  std::vector<std::unique_ptr<Endpoint>> endpoints_;
  Fifo<Endpoint*> queued_;  ///< They have yet to start to connect.
  std::vector<Endpoint*> unopened_;
  std::size_t opened_since_tick_ = 0;
  std::vector<Endpoint*> watched_;
  std::vector<int> awaiting_keys_;
  std::unique_ptr<QueueService> service_;
  std::chrono::nanoseconds last_wireup_progress_{};
  std::chrono::nanoseconds last_tick_{};
};

}  // namespace railyard
