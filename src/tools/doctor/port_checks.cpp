// Whether the NICs open, their ports are up and fast, and each GPU has one to itself nearby.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "plan/advice/spare_ports.hpp"
#include "tools/doctor/checks.hpp"
#include "topology/discover/open_fault.hpp"

namespace railyard::doctor {
namespace {

constexpr std::size_t kMostSparesToName = 4;

std::string link_remedy(const NetPort& port) {
  if (port.port->link == LinkLayer::ethernet) {
    return fmt::format("run `sudo ip link set {} up`, and check its cable and its switch port", interface_of(port));
  }
  return fmt::format("run `ibstat {}`; Polling means its cable or its switch port, Initializing no subnet manager",
                     shell_word(port.nic->name));
}

// Whether a port runs slower than the fastest rail and it matters. A port that is not a rail counts only if it is of
// the same model and a GPU would gain by it; any other is assumed slow by design, as a management NIC is.
bool is_unexpectedly_slow(const CheckContext& context, const JobPe& pe, std::size_t index, const NetPort& fastest) {
  const NetPort& port = pe.host->port(index);
  if (port.unusable || !port.port->gbps || !is_clear_gain(*fastest.port->gbps, *port.port->gbps)) return false;
  if (std::ranges::count(pe.rails, index) > 0) return true;
  if (port.nic->model != fastest.nic->model) return false;
  const Tier tier = pe.consumer().locality[index].tier;
  const Tier rail_tier = pe.consumer().locality[pe.rails.front()].tier;
  if (tier != rail_tier) return tier < rail_tier;
  const bool is_like_card = port.nic->pcie == fastest.nic->pcie && (port.nic->pcie || context.faulty_ports.empty());
  return is_like_card && pe.gpu && gets_less_by_sharing(pe);
}

void find_slow_ports(const CheckContext& context, const NetPort& fastest, Check& check) {
  for (const JobPe& pe : context.job().pes) {
    for (std::size_t i = 0; i < pe.host->table.ports.size() && !pe.rails.empty(); ++i) {
      if (!is_unexpectedly_slow(context, pe, i, fastest)) continue;
      const NetPort& port = pe.host->port(i);
      check.add({"port-slow",
                 fmt::format("{} runs at {:g} Gb/s, where {} runs at {:g}", port_name(port), *port.port->gbps,
                             port_name(fastest), *fastest.port->gbps),
                 fmt::format("check its cable and its switch port's speed with `{}`; if it is no compute NIC, run "
                             "`export RAILYARD_NICS=^{}`",
                             port.port->link == LinkLayer::ethernet ? "ethtool " + interface_of(port)
                                                                    : "ibstat " + shell_word(port.nic->name),
                             shell_word(port.nic->name))});
    }
  }
}

}  // namespace

void check_devices(const CheckContext& context, Check& check) {
  std::set<const Nic*> listed;
  std::size_t open = 0;
  const std::vector<bool> sriov = sriov_ports(context.host().table);
  for (std::size_t i = 0; i < sriov.size(); ++i) {
    const NetPort& port = context.host().port(i);
    const bool is_anothers = sriov[i] && !port.nic->usable && std::ranges::count(context.faulty_ports, &port) == 0;
    if (port.unusable == Unusable::no_rdma || context.leaves_out(port) || is_anothers) continue;
    if (!listed.insert(port.nic).second) continue;
    open += static_cast<std::size_t>(port.nic->usable);
    if (port.nic->usable) continue;
    const std::optional<OpenFault> fault = context.condition.nic(port.nic->name).fault;
    const std::string message = fmt::format("{} {}", port.nic->name, describe(Unusable::cannot_open));
    check.add({fault == OpenFault::no_provider ? "no-provider" : "cannot-open",
               fault ? fmt::format("{}: {}", message, describe(*fault).cause) : message,
               std::string(fault ? describe(*fault).remedy : remedy(Unusable::cannot_open))});
  }
  if (!listed.empty())
    return check.conclude(Status::ok, fmt::format("{} of {} can be opened", open, counted(listed.size(), "RDMA NIC")));
  if (context.settings().transports.verbs) {
    if (!context.machine().lists_nics)
      return check.conclude(Status::unknown, "the file's source does not list all NICs");
    check.add({"no-rdma", "there is no RDMA NIC to use, so jobs reach other machines over TCP only",
               "load its driver, as in `sudo modprobe mlx5_ib`, and look at `rdma link`; if there is none, run "
               "`export RAILYARD_TRANSPORTS=p2p,fabric`"});
  }
  check.conclude(Status::skipped, "no RDMA NIC is in use");
}

void check_ports(const CheckContext& context, Check& check) {
  for (const NetPort* port : context.faulty_ports) {
    if (port->unusable == Unusable::down || port->unusable == Unusable::no_speed) {
      check.add({"port-down", fmt::format("{} {}", port_name(*port), describe(*port->unusable)), link_remedy(*port)});
    } else if (port->unusable == Unusable::other_network && !lacks_address(*port)) {
      check.add({"port-unusable", fmt::format("{} {}", port_name(*port), describe(*port->unusable)),
                 "check its cable, and compare its addresses with the others' in `railyard topo --format json`"});
    }
  }
  if (context.rails.empty()) return check.conclude(Status::skipped, "no port is a rail");
  const auto wire = [](const NetPort* port) { return port->port->gbps; };
  const auto [slowest, fastest] = std::ranges::minmax(context.rails, {}, wire);
  if (wire(fastest)) find_slow_ports(context, *fastest, check);
  std::string summary = counted(context.rails.size(), "rail") + " up";
  if (!wire(slowest)) {
    summary += ", but not every speed is known";
  } else {
    summary += wire(slowest) == wire(fastest) ? fmt::format(" at {:g} Gb/s", *wire(fastest))
                                              : fmt::format(" at {:g} to {:g} Gb/s", *wire(slowest), *wire(fastest));
  }
  std::vector<std::string> down;
  for (const NetPort& port : context.host().table.ports) {
    if (port.unusable == Unusable::down && std::ranges::count(context.faulty_ports, &port) == 0)
      down.push_back(port_name(port));
  }
  if (down.size() > kMostSparesToName) down = {counted(down.size(), "port")};
  if (!down.empty()) summary += fmt::format("; down but not needed: {}", fmt::join(down, ", "));
  check.conclude(wire(slowest) ? Status::ok : Status::unknown, summary);
}

void check_rails(const CheckContext& context, Check& check) {
  if (!context.unmet_setting.empty()) {
    check.add(
        {"setting-unmet", context.unmet_setting, "mend the port, or change the setting; `railyard env` lists them"});
  }
  for (const PortWarning& warning : context.warnings) {
    if (warning.code != "nic-shared" && warning.code != "nic-across-sockets") continue;
    check.add({std::string(warning.code), warning.text,
               "mend any port named above, or give those GPUs a NIC beside them; `railyard topo` shows where each is"});
  }
  const std::vector<Gpu>& gpus = context.machine().gpus;
  if (gpus.empty() || context.rails.empty())
    return check.conclude(Status::skipped, gpus.empty() ? "no GPU" : "no rail");
  const bool is_placed = std::ranges::all_of(context.job().pes, [&](const JobPe& pe) {
    return pe.rails.empty() || pe.consumer().locality[pe.rails.front()].tier != Tier::machine ||
           (pe.consumer().numa && context.host().port(pe.rails.front()).nic->numa);
  });
  const int load = std::ranges::max(context.host().gpus.assignment.load);
  check.conclude(is_placed ? Status::ok : Status::unknown,
                 fmt::format("{} on {}{}{}", counted(gpus.size(), "GPU"), counted(context.rails.size(), "rail"),
                             load > 1 ? fmt::format(", up to {} sharing one", load) : "",
                             is_placed ? "" : "; not every NUMA node is known"));
}

}  // namespace railyard::doctor
