#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "topology/machine.hpp"

namespace railyard {

/// Where a PE runs. Several may share a GPU; those of the CPU target may have none.
struct PePlace {
  std::size_t machine = 0;
  CpuSet cpus;  ///< Empty means all of the machine's.
  std::optional<BusId> gpu;
};

struct Rail {
  std::string nic;
  std::optional<BusId> bus;
  int port = 1;
  std::optional<int> numa;
  PathType path = PathType::DIS;
  bool gdr = false;    ///< The NIC may reach the GPU's memory itself.
  bool flush = false;  ///< What it writes there needs a flush before a kernel reads it.
  std::string why;
};

struct PePlan {
  int pe = 0;
  std::string host;
  std::optional<BusId> gpu;
  std::optional<int> numa;
  std::vector<Rail> rails;  ///< The main one first.
  CpuSet cpus;              ///< Within the PE's own cpuset, as are the proxy's.
  CpuSet proxy_cpus;
};

enum class Via { self, p2p, verbs, fabric };

std::string_view to_string(Via via);

struct RailPair {
  std::string nic;
  int port = 1;
  std::optional<int> gid_index;
  std::string peer_nic;
  int peer_port = 1;
  std::optional<int> peer_gid_index;
};

struct Route {
  int from = 0;
  int to = 0;
  Via via = Via::self;
  PathType path = PathType::DIS;
  std::vector<RailPair> rails;  ///< Those of the first candidate; none over TCP.
  std::string why;
};

struct Warning {
  std::string code;
  std::string message;
};

/// Routes are worked out on request, so that one PE's share of a large job costs time and memory in proportion
/// to the job. Route b -> a always mirrors route a -> b.
class Plan {
 public:
  int pe_count() const;
  PePlan pe(int pe) const;

  /// Throws a system error that names both machines where there is no route.
  Route route(int from, int to) const;

  /// The route by verbs or fabric, also for one PE with itself and for two that could use P2P: their atomics may
  /// have to take it, and so must their data if a mapping fails. Throws as route() does.
  Route network_route(int from, int to) const;

  /// Whether a processor's atomics on a mapped heap are atomic with those of the heap's own processor.
  bool has_p2p_atomics(int from, int to) const;

  /// What concerns one PE and its routes, or the whole job.
  std::vector<Warning> warnings(std::optional<int> pe = std::nullopt) const;

 private:
  friend Plan plan(std::vector<Machine> machines, std::vector<PePlace> pes, const Settings& settings);
  struct State;
  std::shared_ptr<const State> state_;
};

/// A pure function: no I/O and no environment.
Plan plan(std::vector<Machine> machines, std::vector<PePlace> pes, const Settings& settings);

}  // namespace railyard
