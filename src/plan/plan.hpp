#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "plan/routes/candidate_path.hpp"
#include "plan/routes/doorbell_choice.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

/// Where a PE runs. Several may share a GPU; those of the CPU target may have none.
struct PePlace {
  std::size_t machine = 0;
  CpuSet cpus;  ///< Empty means all of the machine's.
  std::optional<BusId> gpu;
  /// With --pretend-hosts, the first of the machines that are really one. Their PEs divide the same cores.
  std::optional<std::size_t> real_machine;
  /// The PE's GPU, if the topology does not list it. The PE then gets NICs and cores as if it had no GPU.
  std::optional<BusId> unlisted_gpu;
  /// Whether kernels see a NIC's writes in order, if the GPU's driver has been asked.
  std::optional<bool> orders_rdma_writes;
  /// The PE's own RAILYARD_NICS, where the PEs differ in it. Settings::nics is then empty.
  NicFilter nics;
};

/// A NIC port that a PE sends through.
struct Rail {
  std::string nic;
  std::optional<BusId> bus;
  int port = 1;
  std::optional<int> numa;
  PathType path = PathType::DIS;
  bool gdr = false;                ///< GPUDirect RDMA: the NIC may access the GPU's memory.
  bool flush_writes = false;       ///< Writes to the GPU may be reordered unless a read separates them.
  bool flush_completions = false;  ///< A completion may arrive before the data is in the GPU's memory.
  std::string why;
  double gbps = 0;  ///< This GPU's share of the port when all that share it send at once.
};

struct PePlan {
  int pe = 0;
  std::string host;
  std::optional<BusId> gpu;
  std::optional<int> numa;
  std::vector<Rail> rails;  ///< The main one first.
  CpuSet cpus;              ///< Within the PE's own cpuset, as are the proxy's. Empty if the machine lists none.
  CpuSet proxy_cpus;
  std::size_t machine = 0;
};

enum class Via { self, p2p, verbs, fabric };

std::string_view to_string(Via via);

/// The two ports of one connection, each with its GID.
struct RailPair {
  std::string nic;
  int port = 1;
  std::optional<int> gid_index;
  std::string peer_nic;
  int peer_port = 1;
  std::optional<int> peer_gid_index;

  bool operator==(const RailPair&) const = default;
};

/// One option for a network route: a transport, and the pairs of ports to stripe over.
struct Candidate {
  Via via = Via::verbs;
  std::string provider;         ///< libfabric's: "efa", "cxi" or "tcp".
  std::vector<RailPair> rails;  ///< None over TCP.
  std::string why;
  std::string subnets;           ///< The last words of `why`, which describe the first pair of rails.
  bool crosses_subnets = false;  ///< Some pair does.
  bool link_local = false;       ///< The first pair is.

  bool is_tcp() const { return via == Via::fabric && rails.empty(); }
};

struct Route {
  int from = 0;
  int to = 0;
  Via via = Via::self;
  PathType path = PathType::DIS;
  /// Those of the first candidate; none over TCP. To stay in one subnet, an end may borrow a NIC that is not among
  /// its rails: see Plan::rail().
  std::vector<RailPair> rails;
  std::string why;
  std::vector<Candidate> candidates;  ///< The best first; none unless the route crosses the network.
};

/// A third PE, through whose heap the large transfers of a network route pass.
struct Relay {
  int pe = 0;
  int neighbour = 0;              ///< The end of the route that maps that heap, and divides transfers into pieces.
  PathType path = PathType::PXN;  ///< NVB if the other end maps it too.
  std::string why;
};

struct Warning {
  std::string code;
  std::string message;
};

struct Job;

/// Routes are computed on demand, so one PE's part of a plan costs time and memory linear in the size of the job. Route
/// b -> a always mirrors route a -> b.
class Plan {
 public:
  int pe_count() const;
  PePlan pe(int pe) const;

  /// Any port of a PE's machine, as that PE would use it.
  Rail rail(int pe, std::string_view nic, int port) const;

  /// Throws a system error that names both machines where there is no route.
  Route route(int from, int to) const;

  /// The network route, even from a PE to itself or between two that could use P2P: their atomics may need it, and so
  /// does their data if a mapping fails. Throws as route() does.
  Route network_route(int from, int to) const;

  /// The connections that carry network_route(), and their fallbacks, in the order in which to try them.
  std::vector<CandidatePath> candidate_paths(int from, int to) const;

  /// How many connections (queue pairs) each of the route's rails gets.
  int flows(const Route& route) const;

  /// The same for a route and its mirror. Empty unless a relay keeps data out of host memory, or off the NICs.
  std::optional<Relay> relay(const Route& route) const;

  /// For each PE, the first PE of its island: a set of PEs that are all to map each other's heaps.
  std::vector<int> islands() const;

  /// Whether the PE's GPU and those of its other island members are all on NVLink switches that have multicast.
  bool wants_multicast(int pe) const;

  /// Who is to ring the NICs for that PE's kernels, if its probe at init passes.
  DoorbellChoice doorbell(int pe) const;

  /// Whether init connects and probes this route. A small job probes all. A large one probes one route for each pair of
  /// machines, and one for each pair of main rails on adjacent machines.
  bool probes_at_init(int from, int to) const;

  /// Whether the PE and one on another machine map each other's heaps, through a link domain.
  bool maps_other_machines(int pe) const;

  /// Whether a processor's atomics on a mapped heap are atomic with those of the heap's own processor.
  bool has_p2p_atomics(int from, int to) const;

  /// The warnings about one PE and its routes. Without `pe`, those of the whole job, which visits every pair of PEs.
  /// Throws as route() does.
  std::vector<Warning> warnings(std::optional<int> pe = std::nullopt) const;

  /// Internal state, for the planner and its reports.
  const Job& job() const { return *job_; }

 private:
  friend Plan plan(std::vector<Machine> machines, std::vector<PePlace> pes, const Settings& settings);
  std::shared_ptr<const Job> job_;
};

/// A pure function: no I/O and no environment. Throws a usage error for a setting that cannot be honoured.
Plan plan(std::vector<Machine> machines, std::vector<PePlace> pes, const Settings& settings);

/// One PE for each GPU, by machine and then by PCI address; or `per_machine` PEs on each, round-robin over its GPUs if
/// it has any.
std::vector<PePlace> place_pes(const std::vector<Machine>& machines, std::optional<int> per_machine = std::nullopt);

/// The rails of each of Machine::gpus, in a job of machines like this one.
std::vector<std::vector<Rail>> gpu_rails(const Machine& machine, const Settings& settings);

}  // namespace railyard
