#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "plan/routes/candidate_path.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

/// Where a PE runs. Several may share a GPU; those of the CPU target may have none.
struct PePlace {
  std::size_t machine = 0;
  CpuSet cpus;  ///< Empty means all of the machine's.
  std::optional<BusId> gpu;
  /// Where machines only pretend to be apart, the first of them: their PEs divide one set of cores.
  std::optional<std::size_t> real_machine;
  /// A GPU that the machine does not list. Its PE gets NICs and cores as if it had none.
  std::optional<BusId> unlisted_gpu;
  /// What the GPU's driver says, if it has been asked: kernels see a NIC's writes in order.
  std::optional<bool> orders_rdma_writes;
};

struct Rail {
  std::string nic;
  std::optional<BusId> bus;
  int port = 1;
  std::optional<int> numa;
  PathType path = PathType::DIS;
  bool gdr = false;                ///< The NIC may reach the GPU's memory itself.
  bool flush = false;              ///< Its writes there may overtake each other, unless a read comes between them.
  bool flush_completions = false;  ///< Its word that a transfer is finished may overtake the data.
  std::string why;
  double gbps = 0;  ///< This GPU's share of the port while all its users send.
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

struct RailPair {
  std::string nic;
  int port = 1;
  std::optional<int> gid_index;
  std::string peer_nic;
  int peer_port = 1;
  std::optional<int> peer_gid_index;

  bool operator==(const RailPair&) const = default;
};

/// One way across the network.
struct Candidate {
  Via via = Via::verbs;
  std::string provider;         ///< libfabric's: "efa", "cxi" or "tcp".
  std::vector<RailPair> rails;  ///< None over TCP.
  std::string why;
  std::string subnets;  ///< As `why` names them, at its end. This and the next two describe the first pair of rails.
  bool crosses_subnets = false;
  bool link_local = false;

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

struct Warning {
  std::string code;
  std::string message;
};

struct Job;

/// Routes are worked out on request, so that one PE's share of a large job costs time and memory in proportion
/// to the job. Route b -> a always mirrors route a -> b.
class Plan {
 public:
  int pe_count() const;
  PePlan pe(int pe) const;

  /// Any port of a PE's machine, as that PE would use it.
  Rail rail(int pe, std::string_view nic, int port) const;

  /// Throws a system error that names both machines where there is no route.
  Route route(int from, int to) const;

  /// The route by verbs or fabric, also for one PE with itself and for two that could use P2P: their atomics may
  /// have to take it, and so must their data if a mapping fails. Throws as route() does.
  Route network_route(int from, int to) const;

  /// The connections behind network_route(), with all that can stand in for them.
  std::vector<CandidatePath> candidate_paths(int from, int to) const;

  /// The connections on each of the route's rails.
  int flows(const Route& route) const;

  /// A large job proves one route for each pair of machines, and one for each pair of rails of machines that follow
  /// each other.
  bool probes_at_init(int from, int to) const;

  /// Whether a processor's atomics on a mapped heap are atomic with those of the heap's own processor.
  bool has_p2p_atomics(int from, int to) const;

  /// What concerns one PE and its routes, or the whole job, which takes a look at every pair. Throws as route() does.
  std::vector<Warning> warnings(std::optional<int> pe = std::nullopt) const;

  /// For the rest of the planner.
  const Job& job() const { return *job_; }

 private:
  friend Plan plan(std::vector<Machine> machines, std::vector<PePlace> pes, const Settings& settings);
  std::shared_ptr<const Job> job_;
};

/// A pure function: no I/O and no environment. Throws a usage error for a setting that cannot be honoured.
Plan plan(std::vector<Machine> machines, std::vector<PePlace> pes, const Settings& settings);

/// One PE for each GPU, by machine and then by PCI address; or `per_machine` PEs on each, dealt over its GPUs if it
/// has any.
std::vector<PePlace> place_pes(const std::vector<Machine>& machines, std::optional<int> per_machine = std::nullopt);

/// The rails of each of Machine::gpus, in a job of machines like this one.
std::vector<std::vector<Rail>> gpu_rails(const Machine& machine, const Settings& settings);

}  // namespace railyard
