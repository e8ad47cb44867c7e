#include "plan/gids.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace railyard {
namespace {

constexpr GidAddress kLinkLocal{0xfe, 0x80};
constexpr GidAddress kIpv4Mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr int kIpv4Offset = 96;

GidAddress masked(GidAddress address, int bits) {
  for (std::uint8_t& byte : address) {
    byte &= static_cast<std::uint8_t>(0xff00 >> std::clamp(bits, 0, 8));
    bits -= 8;
  }
  return address;
}

int subnet_bits(const Gid& gid) {
  if (gid.type == GidType::ib || address_class(gid) == AddressClass::link_local) return 64;
  return address_class(gid) == AddressClass::ipv4 ? kIpv4Offset + gid.prefix.value_or(24) : gid.prefix.value_or(64);
}

// Each must find the other inside its own subnet.
bool share_subnet(const Gid& a, const Gid& b) {
  const int bits = std::max(subnet_bits(a), subnet_bits(b));
  return masked(a.address, bits) == masked(b.address, bits);
}

bool is_link_local_roce(const Gid& gid) {
  return gid.type != GidType::ib && address_class(gid) == AddressClass::link_local;
}

// Higher is better.
auto merit(const Gid& a, const Gid& b) {
  const int named = static_cast<int>(!a.netdev.empty()) + static_cast<int>(!b.netdev.empty());
  return std::tuple(!is_link_local_roce(a), share_subnet(a, b), named, address_class(a), a.type, -a.index, -b.index);
}

bool may_use(const Gid& gid, const Settings& settings) {
  return is_usable(gid) && settings.gid_index.value_or(gid.index) == gid.index;
}

const Gid* own_choice(const Port& port, const Settings& settings) {
  return settings.gid_index ? find_gid(port, *settings.gid_index) : best_gid(port);
}

}  // namespace

AddressClass address_class(const Gid& gid) {
  if (std::equal(gid.address.begin(), gid.address.begin() + 12, kIpv4Mapped.begin())) return AddressClass::ipv4;
  const bool link_local = std::equal(gid.address.begin(), gid.address.begin() + 8, kLinkLocal.begin());
  return link_local ? AddressClass::link_local : AddressClass::ipv6;
}

bool is_usable(const Gid& gid) {
  return gid.address != GidAddress{} && (gid.type == GidType::ib || gid.address != kLinkLocal);
}

std::string_view gid_label(const Gid& gid) {
  if (gid.type == GidType::ib) return "InfiniBand";
  const bool v2 = gid.type == GidType::roce_v2;
  switch (address_class(gid)) {
    case AddressClass::link_local: return v2 ? "RoCEv2 Link-local" : "RoCEv1 Link-local";
    case AddressClass::ipv6: return v2 ? "RoCEv2 IPv6" : "RoCEv1 IPv6";
    case AddressClass::ipv4: break;
  }
  return v2 ? "RoCEv2 IPv4-mapped IPv6" : "RoCEv1 IPv4-mapped IPv6";
}

const Gid* best_gid(const Port& port) {
  const Gid* best = nullptr;
  for (const Gid& gid : port.gids) {
    if (is_usable(gid) && (best == nullptr || merit(gid, gid) > merit(*best, *best))) best = &gid;
  }
  return best;
}

const Gid* find_gid(const Port& port, int index) {
  const auto found = std::ranges::find(port.gids, index, &Gid::index);
  return found == port.gids.end() || !is_usable(*found) ? nullptr : &*found;
}

GidAddress subnet_of(const Gid& gid) { return masked(gid.address, subnet_bits(gid)); }

std::string describe_subnet(const Gid& gid) {
  const GidAddress net = subnet_of(gid);
  if (address_class(gid) != AddressClass::ipv4) return fmt::format("{}/{}", format_gid(net), subnet_bits(gid));
  return fmt::format("{}.{}.{}.{}/{}", net[12], net[13], net[14], net[15], subnet_bits(gid) - kIpv4Offset);
}

std::string_view gid_mismatch(const Gid& a, const Gid& b, bool cross_rail) {
  if ((a.type == GidType::ib) != (b.type == GidType::ib)) return "the link layers differ";
  if (a.type != b.type) return "the RoCE versions differ";
  if (a.type == GidType::ib) return share_subnet(a, b) ? "" : "the InfiniBand subnets differ";
  if (address_class(a) != address_class(b)) return "the address families differ";
  if (share_subnet(a, b)) return "";
  if (a.type == GidType::roce_v1) return "the subnets differ, and RoCE v1 is not routed";
  return cross_rail ? "" : "the subnets differ, and RAILYARD_CROSS_RAIL is 0";
}

std::optional<GidPair> pair_gids(const Port& port, const Port& peer, const Settings& settings) {
  if (port.link && peer.link && port.link != peer.link) return std::nullopt;
  if (port.gids.empty() || peer.gids.empty()) return GidPair{own_choice(port, settings), own_choice(peer, settings)};
  GidPair best;
  for (const Gid& a : port.gids) {
    if (!may_use(a, settings)) continue;
    for (const Gid& b : peer.gids) {
      if (a.type != b.type || !may_use(b, settings) || !gid_mismatch(a, b, settings.cross_rail).empty()) continue;
      if (best.gid == nullptr || merit(a, b) > merit(*best.gid, *best.peer_gid)) best = {&a, &b};
    }
  }
  if (best.gid == nullptr) return std::nullopt;
  best.crosses_subnets = !share_subnet(*best.gid, *best.peer_gid);
  best.link_local = is_link_local_roce(*best.gid);
  return best;
}

}  // namespace railyard
