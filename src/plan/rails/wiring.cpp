#include "plan/rails/wiring.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "plan/job.hpp"
#include "plan/rails/rail_numbers.hpp"

namespace railyard {
namespace {

constexpr int kLinkPrefixBits = 126;

// A subnet's address and length. Each sorts before the subnets that lie inside it.
struct Prefix {
  Prefix(std::uint64_t high_half, std::uint64_t low_half, int length)
      : high(first_bits(high_half, length)), low(first_bits(low_half, length - 64)), bits(length) {}
  explicit Prefix(const GidRow& row) : Prefix(row.high, row.low, row.bits) {}

  static std::uint64_t first_bits(std::uint64_t word, int count) {
    return count >= 64 ? word : word & ~(UINT64_MAX >> std::max(count, 0));
  }

  bool contains(const Prefix& other) const { return Prefix(other.high, other.low, bits) == *this; }
  auto operator<=>(const Prefix&) const = default;

  std::uint64_t high;
  std::uint64_t low;
  int bits;
};

struct Subnet {
  std::string_view name;
  int segment = 0;
};

bool may_carry(const NetPort& port) { return !port.unusable || port.mapped; }

// A subnet that lies inside another is in that one's segment, since two ports may differ about their prefix length.
std::map<Prefix, Subnet> list_subnets(std::span<JobHost* const> hosts, std::deque<std::string>& names) {
  std::map<Prefix, Subnet> subnets;
  for (const JobHost* host : hosts) {
    for (const PortWiring& port : host->wiring.ports) {
      for (const GidRow& row : port.gids.rows) {
        const auto [entry, is_new] = subnets.try_emplace(Prefix(row));
        if (is_new) entry->second.name = names.emplace_back(describe_subnet(*row.gid));
      }
    }
  }
  const Prefix* outer = nullptr;
  int segment = -1;
  for (auto& [prefix, subnet] : subnets) {
    if (outer == nullptr || !outer->contains(prefix)) {
      outer = &prefix;
      ++segment;
    }
    subnet.segment = segment;
  }
  return subnets;
}

struct Member {
  JobHost* host;
  PortWiring* port;
  bool by_best_gid;

  const GidRow& best_gid() const { return port->gids.rows.front(); }
};

// The ports of each segment, machine by machine.
using Members = std::vector<std::vector<Member>>;

Members join_segments(std::span<JobHost* const> hosts, const std::map<Prefix, Subnet>& subnets) {
  Members members(subnets.size());
  for (JobHost* host : hosts) {
    for (PortWiring& port : host->wiring.ports) {
      if (port.gids.rows.empty()) continue;
      const std::vector<Gid>& gids = port.gids.port->gids;
      port.subnet_names.resize(gids.size());
      for (const GidRow& row : port.gids.rows) {
        const Subnet& subnet = subnets.at(Prefix(row));
        port.subnet_names[row.gid - gids.data()] = subnet.name;
        std::vector<Member>& joined = members[subnet.segment];
        if (row.link_local || (!joined.empty() && joined.back().port == &port)) continue;
        joined.push_back({host, &port, &row == port.gids.rows.data()});
        port.segments.push_back(subnet.segment);
      }
    }
  }
  return members;
}

void find_scopes(const Members& members) {
  for (const std::vector<Member>& segment : members) {
    for (std::size_t i = 0; i < segment.size(); ++i) {
      const Member& member = segment[i];
      if (!member.by_best_gid) continue;
      const bool has_neighbour = (i > 0 && segment[i - 1].host == member.host) ||
                                 (i + 1 < segment.size() && segment[i + 1].host == member.host);
      member.port->scope = member.best_gid().bits >= kLinkPrefixBits ? SubnetScope::link
                           : has_neighbour                           ? SubnetScope::several_ports
                                                                     : SubnetScope::port;
    }
  }
}

// Copies of one machine have the same addresses, which says nothing about cables.
bool joins_two_ports(const std::vector<Member>& segment) {
  return segment.size() == 2 && segment[0].host != segment[1].host && segment[0].by_best_gid &&
         segment[1].by_best_gid && segment[0].best_gid().gid->address != segment[1].best_gid().gid->address;
}

// A subnet of two ports may just be a switch with two of the job's machines on it. It is taken for a cable if it has no
// room for a router, or if a machine has such subnets with several others, as in a triangle or a ring.
void find_direct_cables(const Members& members) {
  std::map<const JobHost*, std::set<const JobHost*>> neighbours;
  for (const std::vector<Member>& segment : members) {
    if (!joins_two_ports(segment)) continue;
    neighbours[segment[0].host].insert(segment[1].host);
    neighbours[segment[1].host].insert(segment[0].host);
  }
  for (const std::vector<Member>& segment : members) {
    if (!joins_two_ports(segment)) continue;
    segment[0].port->is_direct = segment[1].port->is_direct = std::ranges::any_of(segment, [&](const Member& end) {
      return end.port->scope == SubnetScope::link || neighbours[end.host].size() > 1;
    });
  }
}

void index_ports(JobHost& host, const Members& members, const Settings& settings) {
  Wiring& wiring = host.wiring;
  std::set<std::optional<AddressClass>> families;
  for (std::size_t i = 0; i < wiring.ports.size(); ++i) {
    if (!may_carry(host.port(i))) continue;
    PortWiring& port = wiring.ports[i];
    const bool has_gids = host.port(i).nic->api == NicApi::verbs && !port.gids.rows.empty();
    families.insert(has_gids ? std::optional(port.gids.rows.front().family) : std::nullopt);
    if (settings.isolated_rails && port.rail_number) {
      port.segments = {-1 - *port.rail_number};  // Negative, to differ from the subnets.
    } else {
      wiring.lacks_gids |= !has_gids;
    }
    for (const int segment : port.segments) wiring.by_segment.emplace_back(segment, i);
    const auto is_shared = [&](int segment) {
      return segment < 0 || members[segment].front().host != members[segment].back().host;
    };
    if (std::ranges::any_of(port.segments, is_shared)) wiring.shared_ports.push_back(i);
  }
  std::ranges::sort(wiring.by_segment);
  if (families.size() == 1) wiring.family = *families.begin();
}

}  // namespace

void trace_wiring(Job& job) {
  std::vector<JobHost*> hosts;
  for (JobHost& host : job.hosts) {
    if (host.pes.empty()) continue;
    hosts.push_back(&host);
    host.wiring.ports.reserve(host.table.ports.size());
    for (const NetPort& port : host.table.ports) {
      host.wiring.ports.push_back({may_carry(port) ? GidTable(*port.port, job.settings.gid_index) : GidTable()});
    }
  }
  const Members members = join_segments(hosts, list_subnets(hosts, job.subnet_names));
  find_scopes(members);
  find_direct_cables(members);
  number_rails(hosts);
  for (JobHost* host : hosts) index_ports(*host, members, job.settings);
}

}  // namespace railyard
