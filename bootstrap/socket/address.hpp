#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace railyard::bootstrap {

/// An IP address and a port. Any bytes are a valid value, so it can be sent as raw bytes.
struct SocketAddress {
  std::array<std::uint8_t, 16> ip{};  ///< IPv4 as ::ffff:a.b.c.d. All zeros mean every address of the machine.
  std::uint16_t port = 0;

  static SocketAddress loopback();
  static SocketAddress of(int socket);

  /// Empty for a family other than IP, and for a link-local IPv6 address, which another machine could not use.
  static std::optional<SocketAddress> from(const sockaddr* address);

  /// Writes the address to `storage`, and returns its length.
  socklen_t fill(sockaddr_storage& storage) const;

  SocketAddress with_port(std::uint16_t other) const { return {ip, other}; }
  bool is_v4() const;
  bool is_loopback() const;
  bool is_any() const { return ip == SocketAddress{}.ip; }
  std::string host() const;

  auto operator<=>(const SocketAddress&) const = default;
};

std::string to_string(const SocketAddress& address);

struct HostAndPort {
  std::string host;
  std::optional<std::uint16_t> port;
};

/// As in "node1", "node1:80", "::1" or "[::1]:80".
std::optional<HostAndPort> parse_host_and_port(std::string_view text);

/// The addresses of a host name or a numeric address; empty if it does not resolve.
std::vector<SocketAddress> resolve(const std::string& host);

std::string host_name();

struct InterfaceAddress {
  std::string name;
  SocketAddress address;
  bool has_default_route = false;
};

/// The addresses of the interfaces that are up.
std::vector<InterfaceAddress> interface_addresses();

/// Of the interfaces that `wanted` allows, in RAILYARD_IFACE's grammar, the address that other machines most likely
/// reach.
SocketAddress choose_address(std::vector<InterfaceAddress> addresses, const std::string& wanted);

/// That address and, if `interface` is empty, the others of its family at which a peer might reach this machine.
std::vector<SocketAddress> own_addresses(const std::string& interface);

}  // namespace railyard::bootstrap
