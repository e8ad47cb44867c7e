#pragma once

#include <optional>
#include <string>

namespace railyard {

/// One connection that two PEs may make. Both have the same list of these, mirrored, so a position names one.
struct Way {
  static constexpr int kSpare = -1;

  struct End {
    std::string nic;  ///< Empty over TCP.
    int port = 1;
    std::optional<int> gid_index;

    bool has_port_of(const End& other) const { return nic == other.nic && port == other.port; }
    auto operator<=>(const End&) const = default;
  };

  std::string provider;  ///< libfabric's; empty for verbs.
  End own;
  End peer;

  /// Lanes carry traffic side by side, each on the first of its ways that works. Spares stand in, one at a time, when
  /// no lane is left.
  int lane = kSpare;
  double gbps = 1;

  /// The peer's kernels are sure to see a write only once a read behind it has finished.
  bool flush_peer = false;

  std::optional<int> numa;  ///< This and the rest describe the own end.
  bool gdr = false;
  bool flush = false;  ///< As Rail::flush_completions.

  bool is_tcp() const { return own.nic.empty(); }
  bool has_ports_of(const Way& other) const { return own.has_port_of(other.own) && peer.has_port_of(other.peer); }
};

}  // namespace railyard
