#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace railyard {

enum class TransportKind : std::uint8_t {
  verbs,
  fabric,  ///< An RDMA NIC that libfabric drives, such as EFA or Slingshot.
  tcp,     ///< Through libfabric too, on an interface that the plan does not name.
};

/// One connection that two PEs may make. Both compute the same list of these, with the ends swapped, so they can name a
/// path by its index.
struct CandidatePath {
  static constexpr int kSpare = -1;

  struct End {
    std::string nic;  ///< Empty over TCP.
    int port = 1;
    std::optional<int> gid_index;

    bool has_port_of(const End& other) const { return nic == other.nic && port == other.port; }
    auto operator<=>(const End&) const = default;
  };

  TransportKind kind = TransportKind::verbs;
  std::string provider;  ///< libfabric's, for TransportKind::fabric.
  End own;
  End peer;

  /// Each stripe is one connection, over the first of its paths that works, and all stripes carry traffic at once.
  /// Paths marked kSpare are tried one at a time when no stripe has a connection left.
  int stripe = kSpare;
  double gbps = 1;

  /// The peer's kernels are sure to see an RDMA write only once an RDMA read behind it has completed.
  bool flush_peer = false;

  std::optional<int> numa;  ///< This and the rest describe the own end.
  bool gdr = false;
  bool flush_own = false;        ///< As Rail::flush_writes.
  bool flush_after_get = false;  ///< As Rail::flush_completions.

  bool is_tcp() const { return kind == TransportKind::tcp; }
  std::string rail_name() const { return is_tcp() ? "tcp" : own.nic + ":" + std::to_string(own.port); }
  bool has_ports_of(const CandidatePath& other) const {
    return own.has_port_of(other.own) && peer.has_port_of(other.peer);
  }
};

}  // namespace railyard
