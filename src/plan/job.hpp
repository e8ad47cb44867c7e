#pragma once

#include <deque>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "plan/rails/assignment.hpp"

namespace railyard {

/// Clients that compete for a machine's ports, and what each got.
struct Contest {
  std::vector<Client> clients;
  Assignment assignment;
};

/// One machine of a job. It points into itself, so it stays where it is made.
struct Host {
  Host(Machine source, std::size_t job_size, const Settings& settings);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  const NetPort& port(std::size_t index) const { return table.ports[index]; }

  /// Throws a usage error if there is none.
  std::size_t find_port(std::string_view nic, int number) const;

  Machine machine;
  std::string name;  ///< For messages: no other machine of the job has it.
  Paths paths;
  PortTable table;
  Contest gpus;       ///< Every physical GPU, with a PE or not.
  Contest processes;  ///< The PEs that have no GPU.
  std::vector<int> pes;
};

/// One PE of a job.
struct Seat {
  PePlace place;
  const Host* host = nullptr;
  std::optional<std::size_t> gpu;  ///< Its place in Machine::gpus.
  std::size_t client_index = 0;
  std::vector<std::size_t> rails;

  const Contest& contest() const { return gpu ? host->gpus : host->processes; }
  const Client& client() const { return contest().clients[client_index]; }
  const Assignment& assignment() const { return contest().assignment; }
};

/// All that is decided once for the whole job.
struct Job {
  Job(std::vector<Machine> machines, std::vector<PePlace> pes, Settings job_settings);

  /// Throws a usage error if there is no such PE.
  const Seat& seat(int pe) const;

  Settings settings;
  std::deque<Host> hosts;
  std::vector<Seat> seats;
};

/// The PE's view of one port of its machine.
Rail describe_rail(const Seat& seat, std::size_t port, const Settings& settings);

/// The rails of each of Machine::gpus, with a PE or not.
std::vector<std::vector<Rail>> gpu_rails(const Host& host, const Settings& settings);

/// As in "mlx5_0 is down, mlx5_1 cannot be opened", or "it has no RDMA NIC".
std::string describe_unfit_ports(const Host& host);

}  // namespace railyard
