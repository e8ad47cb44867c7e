#pragma once

// Who reaches whom: what is tried between two machines, and what the outcomes mean. No I/O.

#include "tools/doctor/diagnosis.hpp"

namespace railyard::doctor {

/// The machine, with only those of its ports that are rails of verbs.
Machine only_rails(const Machine& machine, const Settings& settings);

/// Each machine is tried with this many before and after it, so all pairs are tried among 17 machines.
constexpr int kNeighbours = 8;

/// The machines that one is tried with, ascending.
std::vector<int> neighbours_of(int machine, int machines);

struct RailEnd {
  std::string name;  ///< As in "mlx5_0" or "mlx5_0:2".
  std::string nic;
  int port = 1;
  int gid_index = 0;
  std::optional<int> mtu;
};

enum class Outcome : char { untried = 'u', no_gid = 'g', failed = 'f', reached = 'r' };

std::string_view to_string(Outcome outcome);

struct Probe {
  RailEnd from;
  RailEnd to;
  bool crosses_subnets = false;
  Outcome outcome = Outcome::untried;
  std::string why;  ///< Unless it reached.
};

/// One for each pair of ports, with the rows that a job would take. They are ordered by the first machine's ports.
std::vector<Probe> probes_between(const Machine& from, const Machine& to, const Settings& settings);

struct MachinePair {
  std::string from;  ///< The machines' names.
  std::string to;
  std::vector<Probe> probes;
};

Check check_connectivity(const std::vector<MachinePair>& machine_pairs, const Settings& settings);

}  // namespace railyard::doctor
