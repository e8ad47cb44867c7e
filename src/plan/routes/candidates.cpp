#include "plan/routes/candidates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "plan/routes/gids.hpp"

namespace railyard {
namespace {

using Ports = std::span<const std::size_t>;

struct Link {
  std::size_t port;
  std::size_t peer_port;
  GidPair gids;
};

bool is_sure(const Link& link) { return !link.gids.crosses_subnets && !link.gids.link_local; }

bool has_address(const Port& port) { return !is_link_local(*best_gid(port)); }

// The ports that a PE may borrow. The user's map allows none.
std::vector<std::size_t> borrowable(const Seat& seat) {
  if (!seat.client().mapped.empty()) return seat.rails;
  std::vector<std::size_t> ports;
  for (std::size_t port = 0; port < seat.host->table.ports.size(); ++port) {
    if (!seat.host->port(port).unfit) ports.push_back(port);
  }
  return ports;
}

class Pairing {
 public:
  Pairing(const Seat& a, const Seat& b, const Settings& settings) : a_(a), b_(b), settings_(settings) {}

  // Rails in one subnet pair off first, and like places in the two groups before unlike ones.
  std::vector<Link> own_rails() const {
    std::vector<Link> links;
    const std::size_t wanted = std::min(a_.rails.size(), b_.rails.size());
    std::vector<bool> paired(a_.rails.size());
    std::vector<bool> peer_paired(b_.rails.size());
    for (const bool may_cross : {false, true}) {
      for (std::size_t i = 0; i < a_.rails.size() && links.size() < wanted; ++i) {
        for (std::size_t step = 0; step < b_.rails.size() && !paired[i]; ++step) {
          const std::size_t j = (i + step) % b_.rails.size();
          const std::optional<Link> link = peer_paired[j] ? std::nullopt : connect(a_.rails[i], b_.rails[j]);
          if (!link || (!may_cross && !is_sure(*link))) continue;
          links.push_back(*link);
          paired[i] = peer_paired[j] = true;
        }
      }
    }
    return links;
  }

  // One end keeps its own NIC if it can, and the other borrows the nearest that fits.
  std::optional<Link> borrowed(bool may_cross) const {
    const std::vector<std::size_t> all_a = borrowable(a_);
    const std::vector<std::size_t> all_b = borrowable(b_);
    std::optional<Link> best;
    consider(a_.rails, all_b, may_cross, best);
    consider(all_a, b_.rails, may_cross, best);
    if (!best) consider(all_a, all_b, may_cross, best);
    return best;
  }

  std::vector<RailPair> spares(std::vector<RailPair> taken, std::size_t count) const {
    std::vector<std::pair<Link, RailPair>> choices;
    for (const std::size_t port : borrowable(a_)) {
      for (const std::size_t peer_port : borrowable(b_)) {
        if (const auto link = connect(port, peer_port)) choices.emplace_back(*link, rail_pair(*link));
      }
    }
    const auto shared_ends = [](const RailPair& x, const RailPair& y) {
      return int{x.nic == y.nic && x.port == y.port} + int{x.peer_nic == y.peer_nic && x.peer_port == y.peer_port};
    };
    const auto rank = [&](const auto& choice) {
      const auto& [link, pair] = choice;
      int shared = 0;
      for (const RailPair& other : taken) shared += shared_ends(pair, other);
      const auto [link_local, slow, farther, nearer] = demerit(link);
      return std::tuple(link_local, slow, !is_sure(link), shared, link.port != link.peer_port, farther, nearer);
    };
    std::vector<RailPair> spares;
    while (spares.size() < count) {
      std::erase_if(choices, [&](const auto& choice) {
        return std::ranges::any_of(taken,
                                   [&](const RailPair& other) { return shared_ends(choice.second, other) == 2; });
      });
      if (choices.empty()) break;
      spares.push_back(std::ranges::min_element(choices, {}, rank)->second);
      taken.push_back(spares.back());
    }
    return spares;
  }

  Candidate candidate(std::span<const Link> links, std::string_view choice) const {
    const Link& first = links.front();
    const Nic& nic = *a_.host->port(first.port).nic;
    Candidate made{.via = nic.api == NicApi::verbs ? Via::verbs : Via::fabric,
                   .provider = nic.provider,
                   .why = fmt::format("{}{}{}", choice, describe_gids(first.gids), name_subnets(first.gids)),
                   .subnets = name_subnets(first.gids),
                   .crosses_subnets = first.gids.crosses_subnets,
                   .link_local = first.gids.link_local};
    for (const Link& link : links) made.rails.push_back(rail_pair(link));
    return made;
  }

 private:
  RailPair rail_pair(const Link& link) const {
    const auto index = [](const Gid* gid) { return gid == nullptr ? std::nullopt : std::optional(gid->index); };
    const NetPort& port = a_.host->port(link.port);
    const NetPort& peer = b_.host->port(link.peer_port);
    return {port.nic->name, port.port->number, index(link.gids.gid),
            peer.nic->name, peer.port->number, index(link.gids.peer_gid)};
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

  std::optional<Link> connect(std::size_t port, std::size_t peer_port) const {
    const NetPort& here = a_.host->port(port);
    const NetPort& there = b_.host->port(peer_port);
    if (here.nic->api != there.nic->api || here.nic->provider != there.nic->provider) return std::nullopt;
    if (here.nic->api == NicApi::fabric) return Link{port, peer_port};
    const std::optional<GidPair> gids = pair_gids(*here.port, *there.port, settings_);
    return gids ? std::optional(Link{port, peer_port, *gids}) : std::nullopt;
  }

  using Distance = decltype(std::declval<Client>().reach.front().distance());

  std::tuple<bool, bool, Distance, Distance> demerit(const Link& link) const {
    const bool slow =
        !a_.assignment().offers(a_.host->port(link.port)) || !b_.assignment().offers(b_.host->port(link.peer_port));
    const auto here = a_.client().reach[link.port].distance();
    const auto there = b_.client().reach[link.peer_port].distance();
    return std::tuple(link.gids.link_local, slow, std::max(here, there), std::min(here, there));
  }

  void consider(Ports ports, Ports peer_ports, bool may_cross, std::optional<Link>& best) const {
    for (const std::size_t port : ports) {
      for (const std::size_t peer_port : peer_ports) {
        const std::optional<Link> link = connect(port, peer_port);
        if (link && (may_cross || is_sure(*link)) && (!best || demerit(*link) < demerit(*best))) best = link;
      }
    }
  }

  const Seat& a_;
  const Seat& b_;
  const Settings& settings_;
};

std::string describe_port(const Seat& seat, const Gid* gid) {
  const std::string name = fmt::format("{} on {}", port_name(seat.host->port(seat.rails.front())), seat.host->name);
  return gid == nullptr ? name : fmt::format("{} (GID {}, {})", name, gid->index, format_gid(gid->address));
}

}  // namespace

std::vector<Candidate> rdma_candidates(const Seat& a, const Seat& b, const Settings& settings) {
  std::vector<Candidate> candidates;
  if (a.rails.empty() || b.rails.empty()) return candidates;
  const Pairing pairing(a, b, settings);
  const std::vector<Link> own = pairing.own_rails();
  if (!own.empty()) {
    candidates.push_back(pairing.candidate(own, "each end's own NIC"));
    if (is_sure(own.front())) return candidates;
  }
  if (const auto link = pairing.borrowed(false)) {
    // Ports that have addresses and still share only link-local ones are probably not on one segment.
    const bool doubtful = !own.empty() && own[0].gids.link_local && has_address(*a.host->port(own[0].port).port) &&
                          has_address(*b.host->port(own[0].peer_port).port);
    const auto place = doubtful ? candidates.begin() : candidates.end();
    candidates.insert(place, pairing.candidate({&*link, 1}, "a pair on one rail, for which a NIC is borrowed"));
  } else if (const auto any = own.empty() ? pairing.borrowed(true) : std::nullopt) {
    candidates.push_back(pairing.candidate({&*any, 1}, "the nearest ports that can talk"));
  }
  return candidates;
}

std::vector<RailPair> spare_rails(const Seat& a, const Seat& b, const Settings& settings, std::vector<RailPair> taken,
                                  std::size_t count) {
  return Pairing(a, b, settings).spares(std::move(taken), count);
}

bool is_forced(const Seat& a, const Seat& b, const Settings& settings) {
  return settings.gid_index || !a.client().mapped.empty() || !b.client().mapped.empty();
}

std::string why_no_rdma(const Seat& a, const Seat& b, const Settings& settings) {
  for (const Seat* seat : {&a, &b}) {
    if (!seat->rails.empty()) continue;
    return fmt::format("{} has no usable RDMA port ({})", seat->host->name, describe_unfit_ports(*seat->host));
  }
  const NetPort& here = a.host->port(a.rails.front());
  const NetPort& there = b.host->port(b.rails.front());
  const Gid* gid = own_choice(*here.port, settings);
  const Gid* peer_gid = own_choice(*there.port, settings);
  std::string_view cause = "they are on different kinds of fabric";
  if (here.nic->api == there.nic->api && gid != nullptr && peer_gid != nullptr) {
    cause = gid_mismatch(*gid, *peer_gid, settings.cross_rail);
  }
  return fmt::format("{} cannot reach {}: {}", describe_port(a, gid), describe_port(b, peer_gid), cause);
}

}  // namespace railyard
