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

// A row of a GID table, with its address class and prefix length cached: tables can have hundreds of rows.
struct GidRow {
  explicit GidRow(const Gid& source) : gid(&source), family(address_class(source)), bits(subnet_bits(source)) {}

  bool is_link_local_roce() const { return gid->type != GidType::ib && family < AddressClass::ipv6; }

  const Gid* gid;
  AddressClass family;
  int bits;
};

// The prefixes may differ, so each address must lie within the other's subnet.
bool share_subnet(const GidRow& a, const GidRow& b) {
  const auto [x, y] = std::ranges::mismatch(a.gid->address, b.gid->address);
  if (x == a.gid->address.end()) return true;
  const auto common = 8 * (x - a.gid->address.begin()) + std::countl_zero(static_cast<std::uint8_t>(*x ^ *y));
  return common >= std::max(a.bits, b.bits);
}

std::string_view mismatch(const GidRow& a, const GidRow& b, bool cross_rail) {
  const GidType type = a.gid->type;
  if (type != b.gid->type) {
    return type == GidType::ib || b.gid->type == GidType::ib ? "the link layers differ" : "the RoCE versions differ";
  }
  if (type == GidType::ib) return share_subnet(a, b) ? "" : "the InfiniBand subnets differ";
  if (a.family != b.family) {
    return is_ipv4(a.gid->address) && is_ipv4(b.gid->address) ? "a link-local address is not routed"
                                                              : "the address families differ";
  }
  if ((type == GidType::roce_v2 && cross_rail) || share_subnet(a, b)) return "";
  return type == GidType::roce_v1 ? "the subnets differ, and RoCE v1 is not routed"
                                  : "the subnets differ, and RAILYARD_CROSS_RAIL is 0";
}

// Higher is better.
auto score(const GidRow& a, const GidRow& b) {
  const int named = static_cast<int>(!a.gid->netdev.empty()) + static_cast<int>(!b.gid->netdev.empty());
  return std::tuple(!a.is_link_local_roce(), share_subnet(a, b), named, a.family, a.gid->type, -a.gid->index,
                    -b.gid->index);
}

std::vector<GidRow> rows_of(const Port& port, std::optional<int> forced_index) {
  std::vector<GidRow> rows;
  rows.reserve(port.gids.size());
  for (const Gid& gid : port.gids) {
    if (is_usable(gid) && forced_index.value_or(gid.index) == gid.index) rows.emplace_back(gid);
  }
  return rows;
}

}  // namespace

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
  const std::vector<GidRow> rows = rows_of(port, std::nullopt);
  return rows.empty() ? nullptr : std::ranges::max(rows, {}, [](const GidRow& row) { return score(row, row); }).gid;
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
  return mismatch(GidRow(a), GidRow(b), cross_rail);
}

std::optional<GidPair> pair_gids(const Port& port, const Port& peer, const Settings& settings) {
  if (port.link && peer.link && port.link != peer.link) return std::nullopt;
  if (port.gids.empty() || peer.gids.empty())
    return GidPair{preferred_gid(port, settings), preferred_gid(peer, settings)};
  const std::vector<GidRow> peer_rows = rows_of(peer, settings.gid_index);
  std::optional<std::pair<GidRow, GidRow>> best;
  std::invoke_result_t<decltype(score), GidRow, GidRow> best_score;
  const int peer_named = std::ranges::any_of(peer_rows, [](const GidRow& row) { return !row.gid->netdev.empty(); });
  for (const GidRow& a : rows_of(port, settings.gid_index)) {
    // A row that could not win even with the best partner is skipped, which keeps long tables cheap.
    const int named = static_cast<int>(!a.gid->netdev.empty()) + peer_named;
    if (best && std::tuple(!a.is_link_local_roce(), true, named, a.family, a.gid->type, -a.gid->index, 0) < best_score)
      continue;
    for (const GidRow& b : peer_rows) {
      if (!mismatch(a, b, settings.cross_rail).empty()) continue;
      if (const auto own = score(a, b); !best || own > best_score) {
        best = {a, b};
        best_score = own;
      }
    }
  }
  if (!best) return std::nullopt;
  const auto& [a, b] = *best;
  // RAILYARD_CROSS_RAIL=0 keeps two subnets apart, so do not connect them through link-local GIDs either.
  if (a.is_link_local_roce() && !settings.cross_rail && !settings.gid_index) {
    const Gid& own = *best_gid(port);
    if (!is_link_local(own) && address_class(own) == address_class(*best_gid(peer))) return std::nullopt;
  }
  return GidPair{a.gid, b.gid, !share_subnet(a, b), a.is_link_local_roce()};
}

std::vector<GidPair> other_gids(const Port& port, const Port& peer, int index, int peer_index,
                                const Settings& settings) {
  const Gid* const first = find_gid(port, index);
  const Gid* const peer_first = find_gid(peer, peer_index);
  if (settings.gid_index || first == nullptr || peer_first == nullptr) return {};
  const auto best_rows = [](const Port& of) {
    constexpr std::ptrdiff_t kMostRows = 16;
    std::vector<GidRow> rows = rows_of(of, std::nullopt);
    std::ranges::sort(rows, std::greater(), [](const GidRow& row) { return score(row, row); });
    rows.erase(rows.begin() + std::min(std::ssize(rows), kMostRows), rows.end());
    return rows;
  };
  std::vector<std::pair<GidRow, GidRow>> ranked;
  const std::vector<GidRow> peer_rows = best_rows(peer);
  for (const GidRow& a : best_rows(port)) {
    if (a.is_link_local_roce() && !settings.cross_rail) continue;
    for (const GidRow& b : peer_rows) {
      if (mismatch(a, b, settings.cross_rail).empty()) ranked.emplace_back(a, b);
    }
  }
  std::ranges::sort(ranked, std::greater(), [](const auto& rows) { return score(rows.first, rows.second); });
  std::set<std::pair<GidAddress, GidAddress>> seen{{first->address, peer_first->address}};
  std::vector<GidPair> pairs;
  for (const auto& [a, b] : ranked) {
    if (!seen.emplace(a.gid->address, b.gid->address).second) continue;
    pairs.push_back({a.gid, b.gid, !share_subnet(a, b), a.is_link_local_roce()});
  }
  return pairs;
}

}  // namespace railyard
