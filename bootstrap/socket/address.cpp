#include "bootstrap/socket/address.hpp"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace railyard::bootstrap {
namespace {

constexpr std::size_t kV4Offset = 12;
constexpr SocketAddress kAnyV4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};

std::set<std::string, std::less<>> default_route_interfaces() {
  std::set<std::string, std::less<>> names;
  std::ifstream routes("/proc/net/route");
  for (std::string line; std::getline(routes, line);) {
    const auto fields = split(line, "\t");  // interface, destination, five others, mask
    if (fields.size() > 7 && fields[1] == "00000000" && fields[7] == "00000000") names.emplace(fields[0]);
  }
  return names;
}

/// Such interfaces lead to containers, guests or the BMC, and often have the same address on every machine.
bool stays_in_machine(std::string_view name) {
  constexpr std::array kPrefixes{"docker", "br-", "virbr", "cni", "podman", "lxc", "lxd", "kube-", "usb", "idrac"};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace

SocketAddress SocketAddress::loopback() { return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1}}; }

SocketAddress SocketAddress::of(int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&storage), &size) != 0) {
    fail(ErrorKind::system, "cannot read a socket's address: {}", errno_text(errno));
  }
  return from(reinterpret_cast<sockaddr*>(&storage)).value_or(SocketAddress{});
}

std::optional<SocketAddress> SocketAddress::from(const sockaddr* address) {
  if (address == nullptr) return std::nullopt;
  SocketAddress result = kAnyV4;
  if (address->sa_family == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, address, sizeof v4);
    std::memcpy(&result.ip[kV4Offset], &v4.sin_addr, sizeof v4.sin_addr);
    return (result == kAnyV4 ? SocketAddress{} : result).with_port(ntohs(v4.sin_port));
  }
  if (address->sa_family != AF_INET6) return std::nullopt;
  sockaddr_in6 v6{};
  std::memcpy(&v6, address, sizeof v6);
  if (IN6_IS_ADDR_LINKLOCAL(&v6.sin6_addr)) return std::nullopt;
  std::memcpy(result.ip.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
  return result.with_port(ntohs(v6.sin6_port));
}

socklen_t SocketAddress::fill(sockaddr_storage& storage) const {
  if (is_v4()) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, &ip[kV4Offset], sizeof v4.sin_addr);
    std::memcpy(&storage, &v4, sizeof v4);
    return sizeof v4;
  }
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v6.sin6_addr, ip.data(), ip.size());
  std::memcpy(&storage, &v6, sizeof v6);
  return sizeof v6;
}

bool SocketAddress::is_v4() const { return std::equal(ip.begin(), ip.begin() + kV4Offset, kAnyV4.ip.begin()); }

bool SocketAddress::is_loopback() const { return is_v4() ? ip[kV4Offset] == 127 : host() == "::1"; }

std::string SocketAddress::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(is_v4() ? AF_INET : AF_INET6, &ip[is_v4() ? kV4Offset : 0], text.data(), text.size());
}

std::string to_string(const SocketAddress& address) {
  return fmt::format("{}:{}", address.is_v4() ? address.host() : "[" + address.host() + "]", address.port);
}

std::optional<HostAndPort> parse_host_and_port(std::string_view text) {
  text = trim(text);
  HostAndPort parsed;
  if (std::ranges::count(text, ':') == 1 || text.find("]:") != std::string_view::npos) {
    parsed.port = parse_number<std::uint16_t>(text.substr(text.rfind(':') + 1));
    if (parsed.port.value_or(0) == 0) return std::nullopt;
    text = text.substr(0, text.rfind(':'));
  }
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (text.empty() || text.find_first_of("[], /") != std::string_view::npos) return std::nullopt;
  parsed.host = text;
  return parsed;
}

std::vector<SocketAddress> resolve(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  std::vector<SocketAddress> addresses;
  for (; found != nullptr; found = found->ai_next) {
    if (const auto address = SocketAddress::from(found->ai_addr)) addresses.push_back(*address);
  }
  return addresses;
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* found = nullptr;
  if (getifaddrs(&found) != 0) fail(ErrorKind::system, "cannot list the network interfaces: {}", errno_text(errno));
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(found, freeifaddrs);
  const auto routed = default_route_interfaces();
  std::vector<InterfaceAddress> addresses;
  for (; found != nullptr; found = found->ifa_next) {
    const auto address = SocketAddress::from(found->ifa_addr);
    if (!address || (found->ifa_flags & IFF_RUNNING) == 0) continue;
    addresses.push_back({found->ifa_name, *address, routed.contains(found->ifa_name)});
  }
  return addresses;
}

SocketAddress choose_address(std::vector<InterfaceAddress> addresses, const std::string& wanted) {
  std::ranges::stable_sort(addresses, {}, [](const InterfaceAddress& each) {
    return std::array{!each.has_default_route, each.name == "lo", stays_in_machine(each.name), !each.address.is_v4()};
  });
  const std::size_t caret = std::min(wanted.find('^'), wanted.size());
  std::vector<std::string_view> included = split(std::string_view(wanted).substr(0, caret), ", ");
  const std::vector<std::string_view> excluded = split(std::string_view(wanted).substr(caret), ", ^");
  if (included.empty()) included.emplace_back("*");
  for (const std::string_view pattern : included) {
    for (const InterfaceAddress& each : addresses) {
      const auto matches = [&](std::string_view one) {
        return fnmatch(std::string(one).c_str(), each.name.c_str(), 0) == 0;
      };
      if (matches(pattern) && std::ranges::none_of(excluded, matches)) return each.address;
    }
  }
  std::string names;
  for (const InterfaceAddress& each : addresses) {
    if ((names + ' ').find(' ' + each.name + ' ') == std::string::npos) names += ' ' + each.name;
  }
  if (names.empty()) fail(ErrorKind::system, "no network interface of {} is up; bring up lo at least", host_name());
  fail(ErrorKind::usage,
       "RAILYARD_IFACE is {}, but on {} no such interface is up with an address beyond its link; choose from:{}",
       wanted, host_name(), names);
}

std::vector<SocketAddress> own_addresses(const std::string& interface) {
  const auto all = interface_addresses();
  std::vector addresses{choose_address(all, interface)};
  for (const auto& [name, address, has_default_route] : all) {
    const bool is_other = !address.is_loopback() && address != addresses[0] && address.is_v4() == addresses[0].is_v4();
    if (interface.empty() && is_other) addresses.push_back(address);
  }
  return addresses;
}

}  // namespace railyard::bootstrap
