#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "plan/job.hpp"

namespace railyard {

/// The two ends of a connection, as indices into each machine's PortTable::ports.
struct PortPair {
  std::size_t port;
  std::size_t peer_port;
  GidPair gids;
};

/// The connections that a route uses at once, the main one first. No two have a port in common.
using Stripes = std::vector<PortPair>;

inline bool crosses_subnets(const Stripes& stripes) {
  return std::ranges::any_of(stripes, [](const PortPair& pair) { return pair.gids.crosses_subnets; });
}

/// Finds pairs of ports that can connect two PEs. To borrow is to use a port that is not among a PE's own rails.
/// Ties are broken in favour of `a`.
class Pairing {
 public:
  Pairing(const JobPe& a, const JobPe& b, const Settings& settings) : a_(a), b_(b), settings_(settings) {}

  /// The stripes of one candidate, and how they were found.
  struct Option {
    enum class Kind { own_rails, borrowed, nearest };

    Kind kind = Kind::own_rails;
    Stripes stripes;
  };

  /// The first candidate, and the second if `with_fallback`. One with no stripes does not exist.
  std::array<Option, 2> options(bool with_fallback) const;

  /// Up to `count` further pairs for failover, which share as few ports as possible with those `taken`.
  std::vector<PortPair> spares(std::vector<PortPair> taken, std::size_t count) const;

 private:
  // One PE's side, with what every pair needs at hand.
  struct Side {
    explicit Side(const JobPe& pe);

    bool is_own(std::size_t port) const;
    bool may_use(std::size_t port) const;

    std::span<const std::size_t> rails;
    const PortTable& table;
    const Wiring& wiring;
    const RailConsumer& consumer;
    const Assignment& assignment;
  };

  using Penalty = std::tuple<bool, std::uint64_t, std::uint64_t>;  // A port is too slow; the farther end; the nearer.

  struct Best;

  const PortWiring& here(std::size_t port) const { return a_.wiring.ports[port]; }
  const PortWiring& there(std::size_t port) const { return b_.wiring.ports[port]; }
  bool lacks_gids() const { return a_.wiring.lacks_gids || b_.wiring.lacks_gids; }

  std::optional<PortPair> connect(std::size_t port, std::size_t peer_port) const;
  bool is_on_one_rail(const PortPair& pair) const;
  bool may_share_rail(std::size_t port, std::size_t peer_port) const;
  bool is_doubtful(const PortPair& pair) const;
  bool may_join(const PortPair& pair, std::span<const PortPair> on_one_rail) const;
  Penalty penalty(std::size_t port, std::size_t peer_port) const;
  void add_own(Stripes& stripes, bool may_cross) const;
  void seek_partner(bool of_a, std::size_t port, bool may_cross, const Stripes& taken, Best& best) const;
  Stripes own_rails() const;
  Stripes borrow(bool may_cross) const;
  Stripes nearest() const;

  Side a_;
  Side b_;
  const Settings& settings_;
};

}  // namespace railyard
