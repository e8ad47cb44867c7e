#include "plan/routes/candidates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "plan/routes/gids.hpp"
#include "plan/routes/pairing.hpp"

namespace railyard {
namespace {

/// Own rails, borrowed ones and TCP.
constexpr std::size_t kMostCandidates = 3;

// A job has millions of routes, and this takes a fraction of fmt's time.
std::string concatenate(std::initializer_list<std::string_view> pieces) {
  std::size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  std::string text(size, ' ');
  char* end = text.data();
  for (const std::string_view piece : pieces) end = std::ranges::copy(piece, end).out;
  return text;
}

std::vector<RailPair> name_ports(const JobHost& a, const JobHost& b, std::span<const PortPair> pairs) {
  const auto index = [](const Gid* gid) { return gid == nullptr ? std::nullopt : std::optional(gid->index); };
  std::vector<RailPair> named;
  named.reserve(pairs.size());
  for (const PortPair& pair : pairs) {
    const NetPort& port = a.port(pair.port);
    const NetPort& peer = b.port(pair.peer_port);
    named.push_back({port.nic->name, port.port->number, index(pair.gids.gid), peer.nic->name, peer.port->number,
                     index(pair.gids.peer_gid)});
  }
  return named;
}

std::string_view name_subnet(const JobHost& host, std::size_t port, const Gid* gid) {
  return host.wiring.ports[port].subnet_names[gid - host.port(port).port->gids.data()];
}

std::string_view describe_choice(Pairing::Option::Kind kind) {
  switch (kind) {
    case Pairing::Option::Kind::own_rails: return "each end's own NIC";
    case Pairing::Option::Kind::borrowed: return "a pair on one rail, for which a NIC is borrowed";
    case Pairing::Option::Kind::nearest: break;
  }
  return "the nearest ports that can talk";
}

Candidate candidate_of(const JobHost& a, const JobHost& b, const Stripes& stripes, std::string_view choice) {
  const auto& [port, peer_port, gids] = stripes.front();
  const Nic& nic = *a.port(port).nic;
  Candidate made{.via = nic.api == NicApi::verbs ? Via::verbs : Via::fabric,
                 .provider = nic.provider,
                 .rails = name_ports(a, b, stripes),
                 .crosses_subnets = crosses_subnets(stripes),
                 .link_local = gids.link_local};
  if (gids.gid == nullptr || gids.peer_gid == nullptr) {
    made.why = choice;
  } else if (gids.gid->type == GidType::ib) {
    made.why = concatenate({choice, "; one InfiniBand subnet"});
  } else {
    const std::string_view subnet = name_subnet(a, port, gids.gid);
    made.subnets = gids.crosses_subnets ? concatenate({subnet, " and ", name_subnet(b, peer_port, gids.peer_gid)})
                                        : std::string(subnet);
    const std::string_view how = gids.crosses_subnets   ? ", routed between "
                                 : made.crosses_subnets ? ", with some stripes routed and the first in "
                                                        : " in ";
    made.why = concatenate({choice, "; ", gid_label(*gids.gid), how, made.subnets});
  }
  return made;
}

std::string describe_port(const JobPe& pe, const Gid* gid) {
  const std::string name = fmt::format("{} on {}", port_name(pe.host->port(pe.rails.front())), pe.host->name);
  return gid == nullptr ? name : fmt::format("{} (GID {}, {})", name, gid->index, format_gid(gid->address));
}

}  // namespace

std::vector<Candidate> rdma_candidates(const JobPe& a, const JobPe& b, const Settings& settings) {
  std::vector<Candidate> candidates;
  candidates.reserve(kMostCandidates);
  for (const auto& [kind, stripes] : Pairing(a, b, settings).options(true)) {
    if (!stripes.empty()) candidates.push_back(candidate_of(*a.host, *b.host, stripes, describe_choice(kind)));
  }
  return candidates;
}

std::vector<RailPair> spare_rails(const JobPe& a, const JobPe& b, const Settings& settings,
                                  const std::vector<RailPair>& taken, std::size_t count) {
  std::vector<PortPair> pairs;
  pairs.reserve(taken.size());
  for (const RailPair& pair : taken) {
    pairs.push_back({a.host->find_port(pair.nic, pair.port), b.host->find_port(pair.peer_nic, pair.peer_port)});
  }
  return name_ports(*a.host, *b.host, Pairing(a, b, settings).spares(std::move(pairs), count));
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
  std::string_view cause = "they are on different kinds of network";
  bool needs_routing = false;
  if (here.nic->api == there.nic->api && gid != nullptr && peer_gid != nullptr) {
    cause = gid_mismatch(*gid, *peer_gid, settings.cross_rail);
    needs_routing = !cause.empty() && gid_mismatch(*gid, *peer_gid, true).empty();
  }
  if (settings.isolated_rails &&
      a.host->wiring.ports[a.rails.front()].rail_number != b.host->wiring.ports[b.rails.front()].rail_number) {
    cause = "they are on different rails, and RAILYARD_ISOLATED_RAILS is 1";
  }
  return fmt::format("{} cannot reach {}: {}{}{}", describe_port(a, gid), describe_port(b, peer_gid), cause,
                     needs_routing ? "; " : "", needs_routing ? kIsolatedRailsHint : "");
}

}  // namespace railyard
