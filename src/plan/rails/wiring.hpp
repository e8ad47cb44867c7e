#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "plan/routes/gids.hpp"

namespace railyard {

struct Job;

/// How much of a machine a port's subnet holds, least first.
enum class SubnetScope {
  link,  ///< A /30 or /31, or the like in IPv6: the port, and the far end of its cable.
  port,
  several_ports,
};

/// What the job's addresses and PCI order say about where one port leads.
struct PortWiring {
  GidTable gids;
  std::vector<std::string_view> subnet_names;  ///< Of each of Port::gids.
  /// Two ports that share none are not on one subnet; or with RAILYARD_ISOLATED_RAILS, not on one rail.
  std::vector<int> segments;
  std::optional<int> rail_number;  ///< None if it serves as a rail on no machine of its kind.
  SubnetScope scope = SubnetScope::several_ports;
  bool is_direct = false;  ///< Cabled straight to another machine of the job, with no router to pass.
};

/// The same for a machine, indexed so that a route need not visit all its ports.
struct Wiring {
  std::vector<PortWiring> ports;                        ///< As in PortTable::ports; blank for those that no PE may use.
  std::vector<std::pair<int, std::size_t>> by_segment;  ///< Each segment with each of its ports, ascending.
  std::vector<std::size_t> shared_ports;                ///< Those on a segment that another machine is on.
  bool lacks_gids = false;                              ///< Some port has none, and so may be on any segment.
  std::optional<AddressClass> family;                   ///< Of every port's best GID, if they agree.
};

/// Sets JobHost::wiring for the machines that have PEs. The rails must be assigned.
void trace_wiring(Job& job);

}  // namespace railyard
