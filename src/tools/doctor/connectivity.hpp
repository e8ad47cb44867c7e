#pragma once

// The `reach` check: which pairs of rails to probe between two machines, and what the outcomes mean. No I/O.

#include "tools/doctor/diagnosis.hpp"

namespace railyard::doctor {

/// A copy of the machine that has only its verbs rails.
Machine only_rails(const Machine& machine, const Settings& settings);

/// Each machine is probed against this many before it and as many after it, in rank order.
constexpr int kNeighbours = 8;

/// The machines that `machine` is probed against, ascending.
std::vector<int> neighbours_of(int machine, int machines);

struct RailEnd {
  std::string name;  ///< As in "mlx5_0" or "mlx5_0:2".
  std::string nic;
  int port = 1;
  int gid_index = 0;
  std::optional<int> mtu;
  std::size_t number = 0;  ///< Among its machine's rails, in PCI order.
};

enum class Outcome : char { untried = 'u', no_gid = 'g', failed = 'f', reached = 'r' };

std::string_view to_string(Outcome outcome);

/// One test write from a rail of one machine to a rail of another.
struct Probe {
  RailEnd from;
  RailEnd to;
  bool crosses_subnets = false;
  Outcome outcome = Outcome::untried;
  std::string why;  ///< Why it did not succeed.
};

/// One probe for each pair of ports, with the GIDs that a job would use, ordered by the first machine's ports.
std::vector<Probe> probes_between(const Machine& from, const Machine& to, const Settings& settings);

struct MachinePair {
  std::string from;  ///< The machines' names.
  std::string to;
  std::vector<Probe> probes;
};

Check check_connectivity(const std::vector<MachinePair>& machine_pairs, const Settings& settings);

}  // namespace railyard::doctor
