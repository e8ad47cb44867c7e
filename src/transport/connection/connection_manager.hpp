#pragma once

#include "transport/connection/endpoint.hpp"

namespace railyard {

/// A PE's channels: makes each when either end first wants it, carries their mail, and is their watchdog.
class Switchboard {
 public:
  /// The start of the scratch memory is the switchboard's. Its first bytes take the results that nobody wants.
  static constexpr std::size_t kScratchBytes = 8192;

  struct Parts {
    int me;
    int pe_count;
    Mail& mail;
    TransportSet& transports;
    std::function<FarPe(int pe)> peer;  ///< Throws for one that no network reaches.
    std::span<std::byte> scratch;       ///< Registered with every NIC.
    Seconds timeout;
    bool failover = false;  ///< These two are as in Exchange.
    bool learns = false;
  };

  Switchboard(const Parts& parts, Messenger& messenger, OwnHeap& heap);

  /// The first call starts to connect.
  Channel& channel(int pe);

  /// Null for the PEs with which there has been no traffic.
  std::span<const std::unique_ptr<Channel>> channels() const { return channels_; }

  /// True if something happened. Throws if a peer can no longer be reached, or has been silent for too long.
  bool poll();

  void ring() {
    for (const auto& transport : exchange_.transports.all()) transport->ring();
  }

  /// Opens more of the heap to the peers. All have their new keys once is_quiet().
  void expose(std::size_t bytes);

  /// Every channel is open, and each peer has its keys.
  bool is_quiet() const;

 private:
  bool tend(std::chrono::nanoseconds now);
  void tick(Seconds passed);
  void attend_to(Channel& channel);
  [[noreturn]] void fail_on_silence(int pe) const;

  Exchange exchange_;
  std::function<FarPe(int)> peer_;
  std::span<std::byte> scratch_;
  Messenger& messenger_;
  OwnHeap& heap_;
  std::vector<std::unique_ptr<Channel>> channels_;
  std::vector<Channel*> unopened_;
  std::vector<int> awaiting_keys_;
  Seconds keys_awaited_{};
  std::chrono::nanoseconds last_tended_{};
  std::chrono::nanoseconds last_tick_{};
};

}  // namespace railyard
