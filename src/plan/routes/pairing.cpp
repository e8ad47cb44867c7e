#include "plan/routes/pairing.hpp"

#include <algorithm>

namespace railyard {
namespace {

// Locality::distance() as one number, which compares several times faster.
std::uint64_t packed_distance(const Locality& locality) {
  const auto [tier, numa_distance, other_host_bridge, hops] = locality.distance();
  return static_cast<std::uint64_t>(tier) << 60 | std::uint64_t{static_cast<std::uint32_t>(numa_distance)} << 28 |
         static_cast<std::uint64_t>(other_host_bridge) << 27 | static_cast<std::uint64_t>(hops);
}

bool uses(const Stripes& stripes, std::size_t PortPair::* end, std::size_t port) {
  return std::ranges::find(stripes, port, end) != stripes.end();
}

}  // namespace

Pairing::Side::Side(const JobPe& pe)
    : rails(pe.rails),
      table(pe.host->table),
      wiring(pe.host->wiring),
      consumer(pe.consumer()),
      assignment(pe.assignment()) {}

bool Pairing::Side::is_own(std::size_t port) const { return std::ranges::find(rails, port) != rails.end(); }

// A PE may use any usable port, unless RAILYARD_NIC_MAP confines it to its own rails.
bool Pairing::Side::may_use(std::size_t port) const {
  return consumer.mapped.empty() ? !table.ports[port].unusable : is_own(port);
}

struct Pairing::Best {
  std::optional<PortPair> pair;
  Penalty penalty;
};

std::optional<PortPair> Pairing::connect(std::size_t port, std::size_t peer_port) const {
  const Nic& nic = *a_.table.ports[port].nic;
  const Nic& peer_nic = *b_.table.ports[peer_port].nic;
  if (settings_.isolated_rails && here(port).rail_number != there(peer_port).rail_number) return std::nullopt;
  if (nic.api != peer_nic.api || nic.provider != peer_nic.provider) return std::nullopt;
  if (nic.api == NicApi::fabric) return PortPair{port, peer_port};
  const std::optional<GidPair> gids = pair_gids(here(port).gids, there(peer_port).gids, settings_);
  if (!gids || (settings_.isolated_rails && !here(port).rail_number && gids->crosses_subnets)) return std::nullopt;
  return PortPair{port, peer_port, *gids};
}

// In one subnet; or with RAILYARD_ISOLATED_RAILS, where only the ports of one rail connect, in any.
bool Pairing::is_on_one_rail(const PortPair& pair) const {
  return !pair.gids.link_local && (!pair.gids.crosses_subnets || settings_.isolated_rails);
}

// Far cheaper than connect(), and true for every pair that is on one rail.
bool Pairing::may_share_rail(std::size_t port, std::size_t peer_port) const {
  for (const int segment : here(port).segments) {
    for (const int other : there(peer_port).segments) {
      if (segment == other) return true;
    }
  }
  return lacks_gids();
}

// Whether a pair that is not on one rail probably has no path. If both ports have routable addresses and yet only their
// link-local GIDs match, they are on different Ethernet segments.
bool Pairing::is_doubtful(const PortPair& pair) const {
  const PortWiring& own = here(pair.port);
  const PortWiring& peer = there(pair.peer_port);
  if (own.is_direct || peer.is_direct) return true;
  return pair.gids.link_local && !is_link_local(*best_gid(*own.gids.port)) &&
         !is_link_local(*best_gid(*peer.gids.port));
}

// Whether a pair that is not on one rail is added to some that are. Across subnets it is only if those look like a
// storage or front-end network beside routed rails: they are clearly slower, or in subnets of a wider scope.
bool Pairing::may_join(const PortPair& pair, std::span<const PortPair> on_one_rail) const {
  if (is_doubtful(pair)) return false;
  const auto gbs = [&](const PortPair& of) {
    return std::min(a_.table.ports[of.port].gbs, b_.table.ports[of.peer_port].gbs);
  };
  const SubnetScope scope = std::max(here(pair.port).scope, there(pair.peer_port).scope);
  return pair.gids.link_local || std::ranges::all_of(on_one_rail, [&](const PortPair& other) {
           return is_clear_gain(gbs(pair), gbs(other)) ||
                  scope < std::min(here(other.port).scope, there(other.peer_port).scope);
         });
}

// Rail i prefers the peer's rail i.
void Pairing::add_own(Stripes& stripes, bool may_cross) const {
  const std::size_t before = stripes.size();
  const std::size_t peers = b_.rails.size();
  for (std::size_t i = 0; i < a_.rails.size() && stripes.size() < peers; ++i) {
    const std::size_t port = a_.rails[i];
    if (uses(stripes, &PortPair::port, port)) continue;
    for (std::size_t step = 0, j = i % peers; step < peers; ++step, j = j + 1 == peers ? 0 : j + 1) {
      const std::size_t peer_port = b_.rails[j];
      if ((!may_cross && !may_share_rail(port, peer_port)) || uses(stripes, &PortPair::peer_port, peer_port)) continue;
      const std::optional<PortPair> pair = connect(port, peer_port);
      if (!pair) continue;
      if (may_cross ? before == 0 || may_join(*pair, std::span(stripes).first(before)) : is_on_one_rail(*pair)) {
        stripes.push_back(*pair);
        break;
      }
    }
  }
}

Stripes Pairing::own_rails() const {
  Stripes stripes;
  stripes.reserve(std::min(a_.rails.size(), b_.rails.size()));
  add_own(stripes, false);
  add_own(stripes, true);
  return stripes;
}

Pairing::Penalty Pairing::penalty(std::size_t port, std::size_t peer_port) const {
  const bool slow =
      !a_.assignment.is_eligible(a_.table.ports[port]) || !b_.assignment.is_eligible(b_.table.ports[peer_port]);
  const std::uint64_t own = packed_distance(a_.consumer.locality[port]);
  const std::uint64_t peer = packed_distance(b_.consumer.locality[peer_port]);
  return {slow, std::max(own, peer), std::min(own, peer)};
}

// Improves `best` with the pairs of one port, which is a's or else b's, and those of the other machine not yet taken.
void Pairing::seek_partner(bool of_a, std::size_t port, bool may_cross, const Stripes& taken, Best& best) const {
  const Side& other = of_a ? b_ : a_;
  const auto consider = [&](std::size_t partner) {
    if (!other.may_use(partner) || uses(taken, of_a ? &PortPair::peer_port : &PortPair::port, partner)) return;
    const std::size_t own = of_a ? port : partner;
    const std::size_t peer = of_a ? partner : port;
    const Penalty cost = penalty(own, peer);
    const bool is_nearer = !best.pair || cost < best.penalty;
    if (!is_nearer && !best.pair->gids.link_local) return;
    const std::optional<PortPair> pair = connect(own, peer);
    if (!pair || (!may_cross && !is_on_one_rail(*pair))) return;
    if (!best.pair || (pair->gids.link_local == best.pair->gids.link_local ? is_nearer : !pair->gids.link_local)) {
      best = {pair, cost};
    }
  };
  if (may_cross || lacks_gids()) {
    for (std::size_t partner = 0; partner < other.table.ports.size(); ++partner) consider(partner);
    return;
  }
  const auto& index = other.wiring.by_segment;
  for (const int segment : (of_a ? here(port) : there(port)).segments) {
    auto entry = std::ranges::lower_bound(index, segment, {}, &std::pair<int, std::size_t>::first);
    for (; entry != index.end() && entry->first == segment; ++entry) consider(entry->second);
  }
}

// One end keeps its own rails if it can, and the other borrows for each the nearest port that fits.
Stripes Pairing::borrow(bool may_cross) const {
  Stripes stripes;
  Best first;
  const bool a_first = a_.rails.size() >= b_.rails.size();  // In a tie, the end with more rails keeps them.
  for (const bool of_a : {a_first, !a_first}) {
    for (const std::size_t port : (of_a ? a_ : b_).rails) seek_partner(of_a, port, may_cross, stripes, first);
  }
  if (!first.pair) {
    const auto borrow_both = [&](std::size_t port) {
      if (a_.may_use(port)) seek_partner(true, port, may_cross, stripes, first);
    };
    if (may_cross || lacks_gids()) {
      for (std::size_t port = 0; port < a_.table.ports.size(); ++port) borrow_both(port);
    } else {
      std::ranges::for_each(a_.wiring.shared_ports, borrow_both);
    }
  }
  if (!first.pair) return stripes;

  // The other planes are the rails of the end that keeps its own, or else the other ports of a's card.
  const std::size_t port = first.pair->port;
  const bool of_a = a_.is_own(port) || !b_.is_own(first.pair->peer_port);
  const Side& pe = of_a ? a_ : b_;
  const std::size_t main = of_a ? port : first.pair->peer_port;
  const std::span<const std::size_t> planes =
      pe.is_own(main) ? pe.rails : pe.table.cards[pe.table.ports[main].card].ports;
  stripes.reserve(planes.size());
  stripes.push_back(*first.pair);
  for (const std::size_t plane : planes) {
    Best next;
    if (plane != main && pe.may_use(plane)) seek_partner(of_a, plane, may_cross, stripes, next);
    const bool is_as_good = next.pair && std::get<bool>(next.penalty) <= std::get<bool>(first.penalty) &&
                            next.pair->gids.link_local <= first.pair->gids.link_local;
    if (is_as_good) stripes.push_back(*next.pair);
  }
  return stripes;
}

Stripes Pairing::nearest() const {
  // With RAILYARD_CROSS_RAIL=0, ports with addresses of one family talk only in one subnet, so skip the long search.
  const std::optional<AddressClass> family = a_.wiring.family;
  const bool is_confined = !settings_.cross_rail && family >= AddressClass::ipv6 && family == b_.wiring.family;
  return is_confined ? Stripes() : borrow(true);
}

std::array<Pairing::Option, 2> Pairing::options(bool with_fallback) const {
  if (a_.rails.empty() || b_.rails.empty()) return {};
  Option own{Option::Kind::own_rails, own_rails()};
  if (own.stripes.empty()) {
    Option other{Option::Kind::borrowed, borrow(false)};
    if (other.stripes.empty()) other = {Option::Kind::nearest, nearest()};
    return {std::move(other)};
  }
  const PortPair main = own.stripes.front();
  if (is_on_one_rail(main) || (!with_fallback && !is_doubtful(main))) return {std::move(own)};
  Option other{Option::Kind::borrowed, borrow(false)};
  // A shared subnet that is no direct cable may be a slow management network, so a routed pair is tried before it.
  const bool is_safer = !other.stripes.empty() && is_doubtful(main) &&
                        (main.gids.link_local || here(other.stripes.front().port).is_direct);
  if (is_safer) std::swap(own, other);
  return {std::move(own), with_fallback ? std::move(other) : Option()};
}

std::vector<PortPair> Pairing::spares(std::vector<PortPair> taken, std::size_t count) const {
  std::vector<PortPair> pairs;
  for (std::size_t port = 0; port < a_.table.ports.size(); ++port) {
    if (!a_.may_use(port)) continue;
    for (std::size_t peer_port = 0; peer_port < b_.table.ports.size(); ++peer_port) {
      if (const auto pair = b_.may_use(peer_port) ? connect(port, peer_port) : std::nullopt) pairs.push_back(*pair);
    }
  }
  const auto shared_ends = [](const PortPair& x, const PortPair& y) {
    return int{x.port == y.port} + int{x.peer_port == y.peer_port};
  };
  const auto rank = [&](const PortPair& pair) {
    int shared = 0;
    for (const PortPair& other : taken) shared += shared_ends(pair, other);
    const auto [slow, farther, nearer] = penalty(pair.port, pair.peer_port);
    return std::tuple(pair.gids.link_local, slow, !is_on_one_rail(pair), shared, pair.port != pair.peer_port, farther,
                      nearer);
  };
  std::vector<PortPair> spares;
  while (spares.size() < count) {
    std::erase_if(pairs, [&](const PortPair& pair) {
      return std::ranges::any_of(taken, [&](const PortPair& other) { return shared_ends(pair, other) == 2; });
    });
    if (pairs.empty()) break;
    spares.push_back(*std::ranges::min_element(pairs, {}, rank));
    taken.push_back(spares.back());
  }
  return spares;
}

}  // namespace railyard
