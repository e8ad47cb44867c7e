#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

/// Why a port carries none of a job's traffic. The order matters: is_fault() tests for a range of it.
enum class Unusable { no_rdma, cannot_open, down, no_speed, no_gid, bond_member, transport, filtered, other_network };

/// The planner's view of one port. It points into the Machine, which must outlive it.
struct NetPort {
  const Nic* nic = nullptr;
  const Port* port = nullptr;
  std::size_t nic_index = 0;
  std::size_t port_index = 0;
  std::size_t card = 0;
  std::size_t function = 0;  ///< The same for ports at one PCI address.
  double gbs = 0;
  std::optional<Unusable> unusable;
  bool mapped = false;  ///< Named in RAILYARD_NIC_MAP.
  int subnet_size = 1;  ///< The machine's ports in its subnet; a larger one is likelier to be for compute.
};

/// The ports behind one PCIe link: those of one device, over all its functions.
struct Card {
  std::vector<std::size_t> ports;
  std::optional<double> gbs;  ///< The link's bandwidth, only if it is known to limit the ports together.
};

struct PortTable {
  std::vector<NetPort> ports;  ///< In PCI order.
  std::vector<Card> cards;
};

/// Lists every port and marks those that are unusable on their own. choose_network() marks more later.
PortTable list_ports(const Machine& machine, const Settings& settings);

inline std::string port_name(const NetPort& port) { return port_name(*port.nic, port.port->number); }

/// Ends a sentence that starts with the port's name, as in "is down".
std::string_view describe(Unusable reason);
std::string_view remedy(Unusable reason);

/// Sets `shares[p]`, for each port p of the card, to the GB/s that each of its `load[p]` consumers gets, given that the
/// ports also share the card's PCIe link.
void share_card(const PortTable& table, const Card& card, const std::vector<int>& load, std::vector<double>& shares);

}  // namespace railyard
