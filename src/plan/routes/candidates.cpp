#include "plan/routes/candidates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "plan/routes/gids.hpp"

namespace railyard {
namespace {

using Ports = std::span<const std::size_t>;

struct PortPair {
  std::size_t port;
  std::size_t peer_port;
  GidPair gids;
};

bool is_on_one_subnet(const PortPair& option) { return !option.gids.crosses_subnets && !option.gids.link_local; }

bool has_address(const Port& port) { return !is_link_local(*best_gid(port)); }

// The ports that a PE may use: any usable one, unless RAILYARD_NIC_MAP confines it to its own rails.
std::vector<std::size_t> borrowable(const JobPe& pe) {
  if (!pe.consumer().mapped.empty()) return pe.rails;
  std::vector<std::size_t> ports;
  for (std::size_t port = 0; port < pe.host->table.ports.size(); ++port) {
    if (!pe.host->port(port).unusable) ports.push_back(port);
  }
  return ports;
}

// Finds pairs of ports that can connect two PEs. To borrow is to use a port that is not among a PE's own rails.
class Pairing {
 public:
  Pairing(const JobPe& a, const JobPe& b, const Settings& settings) : a_(a), b_(b), settings_(settings) {}

  // Pairs the two PEs' own rails: first within subnets, then across them. Rail i prefers the peer's rail i.
  std::vector<PortPair> own_rails() const {
    std::vector<PortPair> options;
    const std::size_t wanted = std::min(a_.rails.size(), b_.rails.size());
    std::vector<bool> paired(a_.rails.size());
    std::vector<bool> peer_paired(b_.rails.size());
    for (const bool may_cross : {false, true}) {
      for (std::size_t i = 0; i < a_.rails.size() && options.size() < wanted; ++i) {
        for (std::size_t step = 0; step < b_.rails.size() && !paired[i]; ++step) {
          const std::size_t j = (i + step) % b_.rails.size();
          const std::optional<PortPair> option = peer_paired[j] ? std::nullopt : connect(a_.rails[i], b_.rails[j]);
          if (!option || (!may_cross && !is_on_one_subnet(*option))) continue;
          options.push_back(*option);
          paired[i] = peer_paired[j] = true;
        }
      }
    }
    return options;
  }

  // One end keeps its own NIC if it can, and the other borrows the nearest that fits.
  std::optional<PortPair> borrowed(bool may_cross) const {
    const std::vector<std::size_t> all_a = borrowable(a_);
    const std::vector<std::size_t> all_b = borrowable(b_);
    std::optional<PortPair> best;
    consider(a_.rails, all_b, may_cross, best);
    consider(all_a, b_.rails, may_cross, best);
    if (!best) consider(all_a, all_b, may_cross, best);
    return best;
  }

  std::vector<RailPair> spares(std::vector<RailPair> taken, std::size_t count) const {
    std::vector<std::pair<PortPair, RailPair>> ranked;
    for (const std::size_t port : borrowable(a_)) {
      for (const std::size_t peer_port : borrowable(b_)) {
        if (const auto option = connect(port, peer_port)) ranked.emplace_back(*option, rail_pair(*option));
      }
    }
    const auto shared_ends = [](const RailPair& x, const RailPair& y) {
      return int{x.nic == y.nic && x.port == y.port} + int{x.peer_nic == y.peer_nic && x.peer_port == y.peer_port};
    };
    const auto rank = [&](const auto& choice) {
      const auto& [option, pair] = choice;
      int shared = 0;
      for (const RailPair& other : taken) shared += shared_ends(pair, other);
      const auto [link_local, slow, farther, nearer] = penalty(option);
      return std::tuple(link_local, slow, !is_on_one_subnet(option), shared, option.port != option.peer_port, farther,
                        nearer);
    };
    std::vector<RailPair> spares;
    while (spares.size() < count) {
      std::erase_if(ranked, [&](const auto& choice) {
        return std::ranges::any_of(taken,
                                   [&](const RailPair& other) { return shared_ends(choice.second, other) == 2; });
      });
      if (ranked.empty()) break;
      spares.push_back(std::ranges::min_element(ranked, {}, rank)->second);
      taken.push_back(spares.back());
    }
    return spares;
  }

  Candidate candidate(std::span<const PortPair> options, std::string_view choice) const {
    const PortPair& first = options.front();
    const Nic& nic = *a_.host->port(first.port).nic;
    Candidate made{.via = nic.api == NicApi::verbs ? Via::verbs : Via::fabric,
                   .provider = nic.provider,
                   .why = fmt::format("{}{}{}", choice, describe_gids(first.gids), name_subnets(first.gids)),
                   .subnets = name_subnets(first.gids),
                   .crosses_subnets = first.gids.crosses_subnets,
                   .link_local = first.gids.link_local};
    for (const PortPair& option : options) made.rails.push_back(rail_pair(option));
    return made;
  }

 private:
  RailPair rail_pair(const PortPair& option) const {
    const auto index = [](const Gid* gid) { return gid == nullptr ? std::nullopt : std::optional(gid->index); };
    const NetPort& port = a_.host->port(option.port);
    const NetPort& peer = b_.host->port(option.peer_port);
    return {port.nic->name, port.port->number, index(option.gids.gid),
            peer.nic->name, peer.port->number, index(option.gids.peer_gid)};
  }

  static std::string describe_gids(const GidPair& gids) {
    if (gids.gid == nullptr || gids.peer_gid == nullptr) return "";
    if (gids.gid->type == GidType::ib) return "; one InfiniBand subnet";
    return fmt::format("; {}{} ", gid_label(*gids.gid), gids.crosses_subnets ? ", routed between" : " in");
  }

  static std::string name_subnets(const GidPair& gids) {
    if (gids.gid == nullptr || gids.peer_gid == nullptr || gids.gid->type == GidType::ib) return "";
    return describe_subnet(*gids.gid) + (gids.crosses_subnets ? " and " + describe_subnet(*gids.peer_gid) : "");
  }

  std::optional<PortPair> connect(std::size_t port, std::size_t peer_port) const {
    const NetPort& here = a_.host->port(port);
    const NetPort& there = b_.host->port(peer_port);
    if (here.nic->api != there.nic->api || here.nic->provider != there.nic->provider) return std::nullopt;
    if (here.nic->api == NicApi::fabric) return PortPair{port, peer_port};
    const std::optional<GidPair> gids = pair_gids(*here.port, *there.port, settings_);
    return gids ? std::optional(PortPair{port, peer_port, *gids}) : std::nullopt;
  }

  using Distance = decltype(std::declval<RailConsumer>().locality.front().distance());

  std::tuple<bool, bool, Distance, Distance> penalty(const PortPair& option) const {
    const bool slow = !a_.assignment().is_eligible(a_.host->port(option.port)) ||
                      !b_.assignment().is_eligible(b_.host->port(option.peer_port));
    const auto here = a_.consumer().locality[option.port].distance();
    const auto there = b_.consumer().locality[option.peer_port].distance();
    return std::tuple(option.gids.link_local, slow, std::max(here, there), std::min(here, there));
  }

  void consider(Ports ports, Ports peer_ports, bool may_cross, std::optional<PortPair>& best) const {
    for (const std::size_t port : ports) {
      for (const std::size_t peer_port : peer_ports) {
        const std::optional<PortPair> option = connect(port, peer_port);
        if (option && (may_cross || is_on_one_subnet(*option)) && (!best || penalty(*option) < penalty(*best)))
          best = option;
      }
    }
  }

  const JobPe& a_;
  const JobPe& b_;
  const Settings& settings_;
};

std::string describe_port(const JobPe& pe, const Gid* gid) {
  const std::string name = fmt::format("{} on {}", port_name(pe.host->port(pe.rails.front())), pe.host->name);
  return gid == nullptr ? name : fmt::format("{} (GID {}, {})", name, gid->index, format_gid(gid->address));
}

}  // namespace

std::vector<Candidate> rdma_candidates(const JobPe& a, const JobPe& b, const Settings& settings) {
  std::vector<Candidate> candidates;
  if (a.rails.empty() || b.rails.empty()) return candidates;
  const Pairing pairing(a, b, settings);
  const std::vector<PortPair> own = pairing.own_rails();
  if (!own.empty()) {
    candidates.push_back(pairing.candidate(own, "each end's own NIC"));
    if (is_on_one_subnet(own.front())) return candidates;
  }
  if (const auto option = pairing.borrowed(false)) {
    // If both ports have routable addresses and yet only their link-local GIDs match, they are probably on different
    // Ethernet segments. The borrowed pair then goes first.
    const bool doubtful = !own.empty() && own[0].gids.link_local && has_address(*a.host->port(own[0].port).port) &&
                          has_address(*b.host->port(own[0].peer_port).port);
    const auto place = doubtful ? candidates.begin() : candidates.end();
    candidates.insert(place, pairing.candidate({&*option, 1}, "a pair on one rail, for which a NIC is borrowed"));
  } else if (const auto any = own.empty() ? pairing.borrowed(true) : std::nullopt) {
    candidates.push_back(pairing.candidate({&*any, 1}, "the nearest ports that can talk"));
  }
  return candidates;
}

std::vector<RailPair> spare_rails(const JobPe& a, const JobPe& b, const Settings& settings, std::vector<RailPair> taken,
                                  std::size_t count) {
  return Pairing(a, b, settings).spares(std::move(taken), count);
}

bool is_forced(const JobPe& a, const JobPe& b, const Settings& settings) {
  return settings.gid_index || !a.consumer().mapped.empty() || !b.consumer().mapped.empty();
}

std::string why_no_rdma(const JobPe& a, const JobPe& b, const Settings& settings) {
  for (const JobPe* pe : {&a, &b}) {
    if (!pe->rails.empty()) continue;
    return fmt::format("{} has no usable RDMA port ({})", pe->host->name, describe_unusable_ports(*pe->host));
  }
  const NetPort& here = a.host->port(a.rails.front());
  const NetPort& there = b.host->port(b.rails.front());
  const Gid* gid = preferred_gid(*here.port, settings);
  const Gid* peer_gid = preferred_gid(*there.port, settings);
  std::string_view cause = "they are on different kinds of fabric";
  if (here.nic->api == there.nic->api && gid != nullptr && peer_gid != nullptr) {
    cause = gid_mismatch(*gid, *peer_gid, settings.cross_rail);
  }
  return fmt::format("{} cannot reach {}: {}", describe_port(a, gid), describe_port(b, peer_gid), cause);
}

}  // namespace railyard
