#include "plan/rails/ports.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "plan/paths/link_speeds.hpp"
#include "plan/routes/gids.hpp"

namespace railyard {
namespace {

struct UnusableText {
  std::string_view description;
  std::string_view remedy;
};

constexpr auto kUnusableTexts = std::to_array<UnusableText>({
    {"has no RDMA", ""},
    {"cannot be opened",
     "give the process its device under /dev/infiniband, and a verbs provider that fits the driver"},
    {"is down", "bring its link up"},
    {"has no bandwidth", "check its link"},
    {"has no usable GID", "give its interface an address"},
    {"is a member of a bond, which is used in its place", ""},
    {"needs a transport that RAILYARD_TRANSPORTS leaves out", "add it to RAILYARD_TRANSPORTS"},
    {"is left out by RAILYARD_NICS", "change RAILYARD_NICS"},
    {"is not on the job's network", "name it in RAILYARD_NICS or RAILYARD_NIC_MAP"},
});

// Facts about the whole machine that are needed to judge one port.
struct Context {
  bool lists_gids = false;
  std::set<std::string_view> bonded;
};

Context context_of(const Machine& machine) {
  Context context;
  for (const Nic& nic : machine.nics) {
    for (const Port& port : nic.ports) {
      context.lists_gids |= !port.gids.empty();
      context.bonded.insert(port.bond.begin(), port.bond.end());
    }
  }
  return context;
}

std::optional<Unusable> why_unusable(const Nic& nic, const Port& port, const Context& context,
                                     const Settings& settings) {
  const bool verbs = nic.api == NicApi::verbs;
  const bool needs_gid = verbs && port.link == LinkLayer::ethernet && context.lists_gids;
  const auto is_bonded = [&](const Gid& gid) { return context.bonded.contains(gid.netdev); };
  if (nic.api == NicApi::sockets) return Unusable::no_rdma;
  if (!nic.usable) return Unusable::cannot_open;
  if (!port.active) return Unusable::down;
  if (port_gbs(nic, port) <= 0) return Unusable::no_speed;
  if (needs_gid && std::ranges::none_of(port.gids, is_usable)) return Unusable::no_gid;
  if (port.bond.empty() && std::ranges::any_of(port.gids, is_bonded)) return Unusable::bond_member;
  if (!(verbs ? settings.transports.verbs : settings.transports.fabric)) return Unusable::transport;
  if (!settings.nics.passes(nic.name, port.number)) return Unusable::filtered;
  return std::nullopt;
}

bool share_link(const Nic& a, const Nic& b) {
  if (&a == &b) return true;
  return a.bus && b.bus && a.bus->domain == b.bus->domain && a.bus->bus == b.bus->bus &&
         a.bus->device == b.bus->device && a.numa == b.numa && a.bridges == b.bridges;
}

void find_limit(Card& card, const std::vector<NetPort>& ports) {
  double wires = 0;
  for (const std::size_t i : card.ports) {
    if (!ports[i].unusable && ports[i].port->gbps) wires += ports[i].gbs;
  }
  const std::optional<double> link = nic_link_gbs(*ports[card.ports.front()].nic);
  if (link && *link < wires) card.gbs = link;
}

// Sets NetPort::subnet_size, a tie-break that keeps storage NICs from becoming main rails. Usually the compute NICs
// share a subnet and a storage NIC is alone in its own. But where each rail has its own subnet, it is the storage NICs
// that share one. So a subnet keeps size 1 if it has fewer ports than there are single-port subnets.
void size_subnets(std::vector<NetPort>& ports) {
  std::map<GidAddress, std::vector<NetPort*>> subnets;
  for (NetPort& port : ports) {
    const Gid* gid = best_gid(*port.port);
    if (gid != nullptr && !is_link_local(*gid)) subnets[subnet_of(*gid)].push_back(&port);
  }
  const auto lone = std::ranges::count_if(subnets, [](const auto& subnet) { return subnet.second.size() == 1; });
  for (const auto& [subnet, members] : subnets) {
    if (std::ssize(members) < lone) continue;
    for (NetPort* port : members) port->subnet_size = static_cast<int>(members.size());
  }
}

}  // namespace

PortTable list_ports(const Machine& machine, const Settings& settings) {
  const Context context = context_of(machine);
  PortTable table;
  for (std::size_t n = 0; n < machine.nics.size(); ++n) {
    const Nic& nic = machine.nics[n];
    for (std::size_t p = 0; p < nic.ports.size(); ++p) {
      const NetPort* before = table.ports.empty() ? nullptr : &table.ports.back();
      if (before == nullptr || !share_link(*before->nic, nic)) table.cards.emplace_back();
      table.cards.back().ports.push_back(table.ports.size());
      const std::size_t function = before != nullptr && nic.bus && nic.bus == before->nic->bus ? before->function : n;
      const Port& port = nic.ports[p];
      table.ports.push_back({&nic, &port, n, p, table.cards.size() - 1, function, port_gbs(nic, port),
                             why_unusable(nic, port, context, settings)});
    }
  }
  for (Card& card : table.cards) find_limit(card, table.ports);
  size_subnets(table.ports);
  return table;
}

std::string_view describe(Unusable reason) { return kUnusableTexts.at(static_cast<std::size_t>(reason)).description; }

std::string_view remedy(Unusable reason) { return kUnusableTexts.at(static_cast<std::size_t>(reason)).remedy; }

void share_card(const PortTable& table, const Card& card, const std::vector<int>& load, std::vector<double>& shares) {
  int waiting = 0;
  for (const std::size_t port : card.ports) {
    shares[port] = load[port] == 0 ? 0 : table.ports[port].gbs / load[port];
    waiting += load[port];
  }
  if (!card.gbs) return;
  // The PCIe link is split max-min fairly: what the consumers of a slow port cannot use goes to the others.
  std::vector<std::size_t> poorest_first = card.ports;
  std::ranges::stable_sort(poorest_first, {}, [&](std::size_t port) { return shares[port]; });
  double left = *card.gbs;
  for (const std::size_t port : poorest_first) {
    if (load[port] == 0) continue;
    shares[port] = std::min(shares[port], left / waiting);
    left -= shares[port] * load[port];
    waiting -= load[port];
  }
}

}  // namespace railyard
