#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

/// Worst first.
enum class AddressClass { link_local, ipv4_link_local, ipv6, ipv4 };

AddressClass address_class(const Gid& gid);

/// A RoCE GID in fe80::/64 or 169.254.0.0/16.
bool is_link_local(const Gid& gid);

/// Not all zeros, and on Ethernet not the bare "fe80::".
bool is_usable(const Gid& gid);

/// As in "RoCEv2 IPv4-mapped IPv6".
std::string_view gid_label(const Gid& gid);

/// The best row of a port's GID table, regardless of any peer: by address class, then RoCE version, then the lowest
/// index. Null if there is none.
const Gid* best_gid(const Port& port);

const Gid* find_gid(const Port& port, int index);

/// The row that RAILYARD_GID_INDEX forces, else the best.
const Gid* preferred_gid(const Port& port, const Settings& settings);

/// An address with its host part cleared. Where the prefix is unknown, IPv4 counts as /24 (link-local
/// as /16) and the rest as /64.
GidAddress subnet_of(const Gid& gid);

/// As in "192.0.2.0/24".
std::string describe_subnet(const Gid& gid);

/// Why two rows cannot carry a connection; empty if they can.
std::string_view gid_mismatch(const Gid& a, const Gid& b, bool cross_rail);

/// A row of a GID table, in the form that compares fastest.
struct GidRow {
  explicit GidRow(const Gid& source);

  const Gid* gid;
  std::uint64_t high = 0;  ///< The halves of its address.
  std::uint64_t low = 0;
  int index;
  int bits;  ///< Its prefix length, of 128.
  GidType type;
  AddressClass family;
  bool link_local;
  bool named;  ///< It names its interface.
};

/// The usable rows of a port, or just the one that is forced.
struct GidTable {
  GidTable() = default;
  GidTable(const Port& source, std::optional<int> forced_index);

  const Port* port = nullptr;
  std::vector<GidRow> rows;  ///< The best first.
  bool has_named_row = false;
};

/// The rows for a connection between two ports. Either is null where its port lists none.
struct GidPair {
  const Gid* gid = nullptr;
  const Gid* peer_gid = nullptr;
  bool crosses_subnets = false;
  bool link_local = false;
};

/// The best pair of rows, or none if the ports cannot talk. Ties go to the first port's lowest index.
std::optional<GidPair> pair_gids(const Port& port, const Port& peer, const Settings& settings);
std::optional<GidPair> pair_gids(const GidTable& table, const GidTable& peer, const Settings& settings);

/// Fallbacks for the pair (`index`, `peer_index`), best first, each with different addresses. Empty if
/// RAILYARD_GID_INDEX is set.
std::vector<GidPair> other_gids(const Port& port, const Port& peer, int index, int peer_index,
                                const Settings& settings);

}  // namespace railyard
