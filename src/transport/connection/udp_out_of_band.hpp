#pragma once

#include <array>
#include <chrono>
#include <map>
#include <set>

#include "base/file_descriptor.hpp"
#include "bootstrap/socket/address.hpp"
#include "transport/connection/out_of_band.hpp"

namespace railyard {

/// Mail in UDP datagrams, which are repeated until the far end has taken them. One socket serves any number of peers.
/// A datagram that lacks the target's random secret is dropped unanswered.
class UdpMail final : public Mail {
 public:
  using Secret = std::array<std::uint32_t, 4>;

  /// What each other PE needs. Repeats go to each of the addresses in turn, until one has answered.
  struct Address {
    Secret secret;
    std::array<bootstrap::SocketAddress, 4> sockets;
    std::uint32_t socket_count;
  };

  /// An empty `interface` means all.
  UdpMail(int me, const std::string& interface);

  const Address& address() const { return own_; }
  void set_addresses(std::vector<Address> of_each_pe) { addresses_ = std::move(of_each_pe); }

  void post(int pe, std::string letter) override;
  bool exchange(const Deliver& deliver) override;
  bool is_under_way(int pe) const override;
  std::string describe(int pe) const override;

  /// Takes one datagram from anyone. False if it held no new letter.
  bool take(std::string_view datagram, const std::optional<bootstrap::SocketAddress>& source, const Deliver& deliver);

 private:
  using Clock = std::chrono::steady_clock;

  struct Head {
    Secret secret;
    std::uint32_t from;
    std::uint32_t first;  ///< The number of the first letter that follows, each behind its length in two bytes.
    std::uint32_t taken;  ///< How many of the target's letters the sender has.
  };

  struct Correspondent {
    std::vector<std::string> untaken;
    std::uint32_t first_untaken = 0;
    std::uint32_t taken = 0;
    std::uint32_t socket = 0;
    unsigned tries = 0;
    Clock::time_point due;
  };

  void send(int pe, Correspondent& correspondent);

  int me_;
  FileDescriptor socket_;
  Address own_{};
  std::vector<Address> addresses_;
  std::map<int, Correspondent> correspondents_;
  std::set<int> owed_;  ///< Those with untaken letters, or who await a receipt.
  int last_error_ = 0;
};

}  // namespace railyard
