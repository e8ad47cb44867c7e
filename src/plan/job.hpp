#pragma once

#include <deque>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "plan/rails/assignment.hpp"
#include "plan/rails/wiring.hpp"

namespace railyard {

/// Consumers that compete for a machine's ports, and the rails that each one got.
struct ConsumerSet {
  std::vector<RailConsumer> consumers;
  Assignment assignment;
};

/// One machine of a job. Its members point into each other, so it cannot be copied or moved.
struct JobHost {
  JobHost(Machine source, std::size_t job_size, const Settings& settings);
  JobHost(const JobHost&) = delete;
  JobHost& operator=(const JobHost&) = delete;

  const NetPort& port(std::size_t index) const { return table.ports[index]; }

  /// Throws a usage error if there is none.
  std::size_t find_port(std::string_view nic, int number) const;

  Machine machine;
  std::string name;  ///< For messages; unique within the job.
  Paths paths;
  PortTable table;
  ConsumerSet gpus;     ///< Every physical GPU, with a PE or not.
  ConsumerSet cpu_pes;  ///< The PEs that have no GPU.
  std::vector<int> pes;
  Wiring wiring;
};

/// One PE of a job.
struct JobPe {
  PePlace place;
  const JobHost* host = nullptr;
  std::optional<std::size_t> gpu;        ///< Its index in Machine::gpus.
  std::size_t consumer_index = 0;        ///< Its index in consumer_set().
  std::vector<std::size_t> rails;        ///< Indices into PortTable::ports, the main rail first.
  std::vector<std::size_t> named_ports;  ///< The same, where a filter of this PE alone decides them.

  const ConsumerSet& consumer_set() const { return gpu ? host->gpus : host->cpu_pes; }
  const RailConsumer& consumer() const { return consumer_set().consumers[consumer_index]; }
  const Assignment& assignment() const { return consumer_set().assignment; }
};

/// The planner's state behind a Plan: all that is decided once for the whole job.
struct Job {
  Job(std::vector<Machine> machines, std::vector<PePlace> places, Settings job_settings);

  /// Throws a usage error if there is no such PE.
  const JobPe& pe(int number) const;

  Settings settings;
  std::deque<JobHost> hosts;
  std::vector<JobPe> pes;
  std::deque<std::string> subnet_names;  ///< What PortWiring::subnet_names points to.
};

/// The PE's view of one port of its machine.
Rail describe_rail(const JobPe& pe, std::size_t port, const Settings& settings);

/// The rails of each of Machine::gpus, with a PE or not.
std::vector<std::vector<Rail>> gpu_rails(const JobHost& host, const Settings& settings);

/// As in "mlx5_0 is down, mlx5_1 cannot be opened", or "it has no RDMA NIC".
std::string describe_unusable_ports(const JobHost& host);

}  // namespace railyard
