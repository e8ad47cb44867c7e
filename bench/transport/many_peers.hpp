#pragma once

#include <memory>

#include "transport/connection/udp_out_of_band.hpp"

namespace railyard::bench {

/// Lets one queue play many PEs towards PE 0. Each has a socket of its own, and to the queue they are its peers 1 to N.
class ManyPeers final : public OutOfBand {
 public:
  ManyPeers(int count, const UdpOutOfBand::Address& pe_zero);

  /// By PE. The first is unused.
  std::vector<UdpOutOfBand::Address> addresses() const;

  void send(int pe, std::string message) override;
  bool progress(const Deliver& deliver) override;
  bool awaits_ack(int pe) const override { return channels_[pe]->awaits_ack(0); }
  std::string describe(int pe) const override { return channels_[pe]->describe(0); }

 private:
  FileDescriptor readable_;
  std::vector<std::unique_ptr<UdpOutOfBand>> channels_;
  std::set<int> busy_;
};

}  // namespace railyard::bench
