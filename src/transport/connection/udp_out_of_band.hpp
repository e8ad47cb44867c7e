#pragma once

#include <array>
#include <chrono>
#include <map>
#include <set>

#include "base/file_descriptor.hpp"
#include "bootstrap/socket/address.hpp"
#include "transport/connection/out_of_band.hpp"

namespace railyard {

/// The out-of-band channel over UDP. Datagrams are repeated until they are acknowledged. One socket serves any number
/// of peers. A datagram that lacks the target's random secret is dropped unanswered.
class UdpOutOfBand final : public OutOfBand {
 public:
  using Secret = std::array<std::uint32_t, 4>;

  /// What each other PE needs. Repeats go to each of the addresses in turn, until one has answered.
  struct Address {
    Secret secret;
    std::array<bootstrap::SocketAddress, 4> sockets;
    std::uint16_t socket_count;
    std::uint16_t idle_port;  ///< Of TCP. The PE never accepts there, but its kernel connects while the PE exists.
  };

  /// An empty `interface` means all.
  UdpOutOfBand(int me, const std::string& interface);

  const Address& address() const { return own_; }
  int descriptor() const { return socket_.get(); }
  void set_addresses(std::vector<Address> of_each_pe) { addresses_ = std::move(of_each_pe); }

  void send(int pe, std::string message) override;
  bool progress(const Deliver& deliver) override;
  bool awaits_ack(int pe) const override;
  bool only_machine_answers(int pe) override;
  std::string describe(int pe) const override;

  /// Takes one datagram from anyone. False if it held nothing new.
  bool receive(std::string_view datagram, const std::optional<bootstrap::SocketAddress>& source,
               const Deliver& deliver);

 private:
  using Clock = std::chrono::steady_clock;

  struct Header {
    Secret secret;
    std::uint32_t from;
    std::uint32_t first;     ///< The number of the first fragment that follows, each behind its length in two bytes.
    std::uint32_t received;  ///< How many of the target's fragments the sender has.
  };

  struct Peer {
    std::vector<std::string> unacked;  ///< Fragments. A message ends with its first that is not full.
    std::string incomplete;
    std::uint32_t first_unacked = 0;
    std::uint32_t received = 0;
    std::uint32_t socket = 0;
    unsigned tries = 0;
    Clock::time_point due;
    FileDescriptor idle_connection;  ///< Made once, since each keeps a place in the backlog of the peer.
  };

  FileDescriptor connect_to_idle_port(int pe) const;
  void transmit(int pe, Peer& peer);

  int me_;
  FileDescriptor socket_;
  FileDescriptor idle_listener_;
  Address own_{};
  std::vector<Address> addresses_;
  std::map<int, Peer> peers_;
  std::set<int> owed_;  ///< Those with unacknowledged messages, or who are owed an ack.
  int last_error_ = 0;
};

}  // namespace railyard
