#include "transport/connection/udp_out_of_band.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <random>
#include <span>

#include "base/bytes.hpp"
#include "base/signals_blocked.hpp"

namespace railyard {
namespace {

using bootstrap::SocketAddress;
using namespace std::chrono_literals;

/// Fits the least MTU of IPv6.
constexpr std::size_t kDatagramBytes = 1200;
constexpr std::size_t kFullFragment = 1024;
constexpr auto kFirstRepeat = 20ms;
constexpr unsigned kDoublings = 4;

}  // namespace

UdpOutOfBand::UdpOutOfBand(int me, const std::string& interface) : me_(me) {
  const std::vector<SocketAddress> addresses = bootstrap::own_addresses(interface);
  sockaddr_storage local{};
  const socklen_t size = addresses[0].fill(local);
  const sa_family_t family = local.ss_family;
  if (addresses.size() > 1) local = {.ss_family = family};
  socket_ = FileDescriptor(socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  idle_listener_ = FileDescriptor(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  for (const FileDescriptor* const each : {&socket_, &idle_listener_}) {
    if (*each && bind(each->get(), reinterpret_cast<sockaddr*>(&local), size) == 0) continue;
    fail(ErrorKind::system, "cannot open a socket on {}: {}; check ulimit -n, or set RAILYARD_IFACE",
         addresses[0].host(), errno_text(errno));
  }
  listen(idle_listener_.get(), SOMAXCONN);  // if this fails, peers take this PE for dead when it is stopped
  // Many peers may start to connect at once. The kernel grants what its limit allows.
  constexpr int kReceiveBytes = 4 << 20;
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUF, &kReceiveBytes, sizeof kReceiveBytes);
  own_.idle_port = SocketAddress::of(idle_listener_.get()).port;
  const std::uint16_t port = SocketAddress::of(socket_.get()).port;
  own_.socket_count = std::min(addresses.size(), own_.sockets.size());
  for (std::uint32_t i = 0; i < own_.socket_count; ++i) own_.sockets.at(i) = addresses[i].with_port(port);
  std::random_device random;
  std::ranges::generate(own_.secret, std::ref(random));
}

void UdpOutOfBand::send(int pe, std::string message) {
  Peer& peer = peers_[pe];
  for (std::size_t at = 0; at <= message.size(); at += kFullFragment) {
    peer.unacked.push_back(message.substr(at, kFullFragment));
  }
  peer.due = {};
  owed_.insert(pe);
}

bool UdpOutOfBand::progress(const Deliver& deliver) {
  constexpr int kMostAtOnce = 256;  // so that a flood cannot keep the proxy from its work
  bool arrived = false;
  for (int count = 0; count < kMostAtOnce; ++count) {
    std::array<char, kDatagramBytes> datagram;
    sockaddr_storage source;
    socklen_t size = sizeof source;
    auto* const sender = reinterpret_cast<sockaddr*>(&source);
    const ssize_t bytes = recvfrom(socket_.get(), datagram.data(), datagram.size(), 0, sender, &size);
    if (bytes < 0) break;
    arrived |= receive({datagram.data(), static_cast<std::size_t>(bytes)}, SocketAddress::from(sender), deliver);
  }
  if (owed_.empty()) return arrived;
  const Clock::time_point now = Clock::now();
  std::erase_if(owed_, [&](int pe) {
    Peer& peer = peers_[pe];
    if (now >= peer.due) {
      if (peer.due != Clock::time_point{}) {
        ++peer.tries;
        peer.socket = (peer.socket + 1) % addresses_[pe].socket_count;
      }
      peer.due = now + kFirstRepeat * (1 << std::min(peer.tries, kDoublings));
      transmit(pe, peer);
    }
    return peer.unacked.empty();
  });
  return arrived;
}

bool UdpOutOfBand::awaits_ack(int pe) const {
  const auto found = peers_.find(pe);
  return found != peers_.end() && !found->second.unacked.empty();
}

bool UdpOutOfBand::only_machine_answers(int pe) {
  Peer& peer = peers_[pe];
  if (peer.first_unacked == 0 || peer.tries < kDoublings) return false;
  pollfd ended{peer.idle_connection.get(), POLLIN, 0};
  if (!peer.idle_connection || TEMP_FAILURE_RETRY(poll(&ended, 1, 0)) != 0)
    peer.idle_connection = connect_to_idle_port(pe);
  return static_cast<bool>(peer.idle_connection);
}

/// Empty if that fails. Keepalives end the connection if the peer or the way to it goes.
FileDescriptor UdpOutOfBand::connect_to_idle_port(int pe) const {
  constexpr timeval kPatience{.tv_sec = 2};  // in which the kernel tries twice
  constexpr int kSecondsBetweenKeepalives = 2;
  constexpr int kOn = 1;
  const Address& address = addresses_[pe];
  const SignalsBlocked uninterrupted;
  for (const SocketAddress& each : std::span(address.sockets).first(address.socket_count)) {
    sockaddr_storage target{};
    const socklen_t size = each.with_port(address.idle_port).fill(target);
    FileDescriptor made(socket(target.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const auto set = [&](int level, int option, const auto& value) {
      return setsockopt(made.get(), level, option, &value, sizeof value) == 0;
    };
    if (set(SOL_SOCKET, SO_SNDTIMEO, kPatience) && set(SOL_SOCKET, SO_KEEPALIVE, kOn) &&
        set(IPPROTO_TCP, TCP_KEEPIDLE, kSecondsBetweenKeepalives) &&
        set(IPPROTO_TCP, TCP_KEEPINTVL, kSecondsBetweenKeepalives) &&
        connect(made.get(), reinterpret_cast<sockaddr*>(&target), size) == 0) {
      return made;
    }
  }
  return {};
}

std::string UdpOutOfBand::describe(int pe) const {
  const Address& address = addresses_[pe];
  std::vector<std::string> names;
  for (const SocketAddress& each : std::span(address.sockets).first(address.socket_count)) {
    names.push_back(to_string(each));
  }
  return fmt::format("UDP {}{}", fmt::join(names, " or "), last_error_ != 0 ? ", " + errno_text(last_error_) : "");
}

bool UdpOutOfBand::receive(std::string_view datagram, const std::optional<SocketAddress>& source,
                           const Deliver& deliver) {
  if (datagram.size() < sizeof(Header)) return false;
  const auto header = from_bytes<Header>(datagram.substr(0, sizeof(Header)));
  if (header.secret != own_.secret || header.from >= addresses_.size()) return false;
  datagram.remove_prefix(sizeof header);
  const int from = static_cast<int>(header.from);
  Peer& peer = peers_[from];

  const auto known = std::span(addresses_[from].sockets).first(addresses_[from].socket_count);
  if (const auto found = std::ranges::find(known, source); found != known.end()) {
    peer.socket = found - known.begin();
  }
  const std::uint32_t newly_acked = header.received - peer.first_unacked;
  const bool is_ack = newly_acked != 0 && newly_acked <= peer.unacked.size();
  if (is_ack) {
    peer.unacked.erase(peer.unacked.begin(), peer.unacked.begin() + newly_acked);
    peer.first_unacked = header.received;
    peer.tries = 0;
  }
  if (!datagram.empty()) {
    peer.due = {};
    owed_.insert(from);
  }

  const std::uint32_t before = peer.received;
  for (std::uint32_t number = header.first; datagram.size() >= sizeof(std::uint16_t); ++number) {
    const auto length = from_bytes<std::uint16_t>(datagram.substr(0, sizeof(std::uint16_t)));
    datagram.remove_prefix(sizeof length);
    if (length > datagram.size()) break;
    if (number == peer.received) {
      ++peer.received;
      peer.incomplete += datagram.substr(0, length);
      if (length < kFullFragment) deliver(from, std::exchange(peer.incomplete, {}));
    }
    datagram.remove_prefix(length);
  }
  // Fragments that did not fit the last datagram can go now.
  if (is_ack && !peer.unacked.empty()) peer.due = {};
  return peer.received != before;
}

void UdpOutOfBand::transmit(int pe, Peer& peer) {
  const Address& address = addresses_[pe];
  std::string datagram =
      to_bytes(Header{address.secret, static_cast<std::uint32_t>(me_), peer.first_unacked, peer.received});
  for (const std::string& message : peer.unacked) {
    if (datagram.size() + sizeof(std::uint16_t) + message.size() > kDatagramBytes) break;
    datagram += to_bytes(static_cast<std::uint16_t>(message.size())) + message;
  }
  sockaddr_storage target{};
  const socklen_t size = address.sockets.at(peer.socket).fill(target);
  // One that fails is repeated like one that is lost.
  if (sendto(socket_.get(), datagram.data(), datagram.size(), 0, reinterpret_cast<sockaddr*>(&target), size) < 0) {
    last_error_ = errno;
  }
}

}  // namespace railyard
