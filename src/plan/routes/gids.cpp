#include "plan/routes/gids.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>

namespace railyard {
namespace {

constexpr GidAddress kLinkLocal{0xfe, 0x80};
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
  if (address_class(gid) == AddressClass::ipv6) return gid.prefix.value_or(64);
  return kIpv4Offset + gid.prefix.value_or(is_link_local(gid) ? 16 : 24);
}

// The prefixes may differ, so each address must lie within the other's subnet.
bool share_subnet(const GidRow& a, const GidRow& b) {
  const int common = a.high != b.high ? std::countl_zero(a.high ^ b.high) : 64 + std::countl_zero(a.low ^ b.low);
  return common >= std::max(a.bits, b.bits);
}

bool can_connect(const GidRow& a, const GidRow& b, bool cross_rail) {
  if (a.type != b.type || (a.type != GidType::ib && a.family != b.family)) return false;
  return (a.type == GidType::roce_v2 && cross_rail) || share_subnet(a, b);
}

// Higher is better.
auto score(const GidRow& a, const GidRow& b) {
  return std::tuple(!a.link_local, share_subnet(a, b), int{a.named} + int{b.named}, a.family, a.type, -a.index,
                    -b.index);
}

}  // namespace

GidRow::GidRow(const Gid& source)
    : gid(&source),
      index(source.index),
      bits(std::min(subnet_bits(source), 128)),
      type(source.type),
      family(address_class(source)),
      link_local(is_link_local(source)),
      named(!source.netdev.empty()) {
  for (std::size_t i = 0; i < 8; ++i) {
    high = high << 8 | source.address[i];
    low = low << 8 | source.address[i + 8];
  }
}

GidTable::GidTable(const Port& source, std::optional<int> forced_index) : port(&source) {
  rows.reserve(source.gids.size());
  for (const Gid& gid : source.gids) {
    if (is_usable(gid) && forced_index.value_or(gid.index) == gid.index) has_named_row |= rows.emplace_back(gid).named;
  }
  std::ranges::sort(rows, std::greater(), [](const GidRow& row) { return score(row, row); });
}

AddressClass address_class(const Gid& gid) {
  if (is_ipv4(gid.address)) {
    return gid.address[12] == 169 && gid.address[13] == 254 ? AddressClass::ipv4_link_local : AddressClass::ipv4;
  }
  const bool link_local = std::equal(gid.address.begin(), gid.address.begin() + 8, kLinkLocal.begin());
  return link_local ? AddressClass::link_local : AddressClass::ipv6;
}

bool is_link_local(const Gid& gid) { return gid.type != GidType::ib && address_class(gid) < AddressClass::ipv6; }

bool is_usable(const Gid& gid) {
  return gid.address != GidAddress{} && (gid.type == GidType::ib || gid.address != kLinkLocal);
}

std::string_view gid_label(const Gid& gid) {
  if (gid.type == GidType::ib) return "InfiniBand";
  const bool v2 = gid.type == GidType::roce_v2;
  switch (address_class(gid)) {
    case AddressClass::link_local: return v2 ? "RoCEv2 Link-local" : "RoCEv1 Link-local";
    case AddressClass::ipv6: return v2 ? "RoCEv2 IPv6" : "RoCEv1 IPv6";
    case AddressClass::ipv4_link_local:
    case AddressClass::ipv4: break;
  }
  return v2 ? "RoCEv2 IPv4-mapped IPv6" : "RoCEv1 IPv4-mapped IPv6";
}

const Gid* best_gid(const Port& port) {
  const GidTable table(port, std::nullopt);
  return table.rows.empty() ? nullptr : table.rows.front().gid;
}

const Gid* find_gid(const Port& port, int index) {
  const auto found = std::ranges::find(port.gids, index, &Gid::index);
  return found == port.gids.end() || !is_usable(*found) ? nullptr : &*found;
}

const Gid* preferred_gid(const Port& port, const Settings& settings) {
  return settings.gid_index ? find_gid(port, *settings.gid_index) : best_gid(port);
}

GidAddress subnet_of(const Gid& gid) { return masked(gid.address, subnet_bits(gid)); }

std::string describe_subnet(const Gid& gid) {
  const GidAddress net = subnet_of(gid);
  if (!is_ipv4(gid.address)) return fmt::format("{}/{}", format_gid(net), subnet_bits(gid));
  return fmt::format("{}.{}.{}.{}/{}", net[12], net[13], net[14], net[15], subnet_bits(gid) - kIpv4Offset);
}

std::string_view gid_mismatch(const Gid& a, const Gid& b, bool cross_rail) {
  if (can_connect(GidRow(a), GidRow(b), cross_rail)) return "";
  if (a.type != b.type) {
    return a.type == GidType::ib || b.type == GidType::ib ? "the link layers differ" : "the RoCE versions differ";
  }
  if (a.type == GidType::ib) return "the InfiniBand subnets differ";
  if (address_class(a) != address_class(b)) {
    return is_ipv4(a.address) && is_ipv4(b.address) ? "a link-local address is not routed"
                                                    : "the address families differ";
  }
  return a.type == GidType::roce_v1 ? "the subnets differ, and RoCE v1 is not routed"
                                    : "the subnets differ, and RAILYARD_CROSS_RAIL is 0";
}

std::optional<GidPair> pair_gids(const Port& port, const Port& peer, const Settings& settings) {
  return pair_gids(GidTable(port, settings.gid_index), GidTable(peer, settings.gid_index), settings);
}

std::optional<GidPair> pair_gids(const GidTable& table, const GidTable& peer, const Settings& settings) {
  if (table.port->link && peer.port->link && table.port->link != peer.port->link) return std::nullopt;
  if (table.port->gids.empty() || peer.port->gids.empty()) {
    const auto first = [](const GidTable& of) { return of.rows.empty() ? nullptr : of.rows.front().gid; };
    return GidPair{first(table), first(peer)};
  }
  const GidRow* own = nullptr;
  const GidRow* other = nullptr;
  std::invoke_result_t<decltype(score), GidRow, GidRow> best;
  for (const GidRow& a : table.rows) {
    // Both tables are ranked, so stop at a row that could not win even with the best partner.
    const int named = int{a.named} + int{peer.has_named_row};
    if (own != nullptr && std::tuple(!a.link_local, true, named, a.family, a.type, -a.index, 0) < best) break;
    for (const GidRow& b : peer.rows) {
      if (!can_connect(a, b, settings.cross_rail)) continue;
      if (const auto next = score(a, b); own == nullptr || next > best) {
        own = &a;
        other = &b;
        best = next;
      }
    }
  }
  if (own == nullptr) return std::nullopt;
  // RAILYARD_CROSS_RAIL=0 keeps two subnets apart, so do not connect them through link-local GIDs either.
  const GidRow& first = table.rows.front();
  if (own->link_local && !settings.cross_rail && !first.link_local && first.family == peer.rows.front().family) {
    return std::nullopt;
  }
  return GidPair{own->gid, other->gid, !share_subnet(*own, *other), own->link_local};
}

std::vector<GidPair> other_gids(const Port& port, const Port& peer, int index, int peer_index,
                                const Settings& settings) {
  const Gid* const first = find_gid(port, index);
  const Gid* const peer_first = find_gid(peer, peer_index);
  if (settings.gid_index || first == nullptr || peer_first == nullptr) return {};
  const auto best_rows = [](const Port& of) {
    constexpr std::ptrdiff_t kMostRows = 16;
    std::vector<GidRow> rows = GidTable(of, std::nullopt).rows;
    rows.erase(rows.begin() + std::min(std::ssize(rows), kMostRows), rows.end());
    return rows;
  };
  std::vector<std::pair<GidRow, GidRow>> ranked;
  const std::vector<GidRow> peer_rows = best_rows(peer);
  for (const GidRow& a : best_rows(port)) {
    if (a.link_local && !settings.cross_rail) continue;
    for (const GidRow& b : peer_rows) {
      if (can_connect(a, b, settings.cross_rail)) ranked.emplace_back(a, b);
    }
  }
  std::ranges::sort(ranked, std::greater(), [](const auto& rows) { return score(rows.first, rows.second); });
  std::set<std::pair<GidAddress, GidAddress>> seen{{first->address, peer_first->address}};
  std::vector<GidPair> pairs;
  for (const auto& [a, b] : ranked) {
    if (!seen.emplace(a.gid->address, b.gid->address).second) continue;
    pairs.push_back({a.gid, b.gid, !share_subnet(a, b), a.link_local});
  }
  return pairs;
}

}  // namespace railyard
