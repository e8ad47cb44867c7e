#pragma once

#include <map>
#include <memory>
#include <optional>
#include <railyard/error.hpp>
#include <string>
#include <vector>

/// Railyard's decisions with no GPU, MPI or init. Link railyard::plan. Every call reports a failure as an Error.
namespace railyard::planner {

struct Request {
  /// A snapshot, an NCCL, RCCL or hwloc XML file, or a GPU tool's matrix for each machine; an NCCL dump may hold
  /// several. With none, the machine that runs this.
  std::vector<std::string> inputs;

  /// This many copies of the one machine.
  std::optional<int> nodes;

  /// The PEs on each machine; one for each GPU if absent.
  std::optional<int> pes;

  /// RAILYARD_* variables by name; the process's environment if absent.
  std::optional<std::map<std::string, std::string>> settings;
};

struct Rail {
  std::string nic;
  int port = 1;
  std::string path;  ///< "PIX", "PXB", "PHB" or "SYS".
  bool gdr = false;
};

struct Connection {
  std::string nic;
  int port = 1;
  std::optional<int> gid_index;
  std::string peer_nic;
  int peer_port = 1;
  std::optional<int> peer_gid_index;
};

struct Route {
  std::string via;  ///< "self", "p2p", "verbs" or "fabric".
  std::string path;
  std::vector<Connection> rails;
  std::string why;
};

/// Immutable, so threads may share one. Where a call takes an optional `pe`, it keeps to that PE.
class RAILYARD_API Plan {
 public:
  /// Reads the inputs, or discovers this machine, and decides. It starts no job and opens no connection.
  explicit Plan(const Request& request);

  /// Over all machines.
  int pe_count() const;

  /// The NIC ports that the PE would use, the main one first.
  std::vector<Rail> rails(int pe) const;

  /// How `from` would reach `to`, and why.
  Route route(int from, int to) const;

  /// What `railyard plan --format json` prints: the cores, the advice and the warnings too.
  std::string json(std::optional<int> pe = std::nullopt) const;

  /// What `railyard explain` prints.
  std::string explain(int from, int to) const;

  /// What `railyard plan --export` prints, for "nccl", "rccl", "rocshmem" or "nvshmem".
  std::string settings_for(const std::string& library, std::optional<int> pe = std::nullopt) const;

  /// What `railyard topo` prints for one of the machines, as "text", "csv", "json", "nccl" or "svg". The snapshot
  /// leaves out the `condition` that `railyard doctor` reads.
  std::string topology(int machine, const std::string& format) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace railyard::planner
