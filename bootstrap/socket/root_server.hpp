#pragma once

// The root of jobs that `railyard run` did not start: one thread of this process serves their rendezvous. The thread
// runs only while there are such jobs, and never delays the process's exit. A port closes once all PEs of its jobs have
// connected.

#include "bootstrap/socket/join_info.hpp"

namespace railyard::bootstrap {

/// Starts to accept a job's PEs at `address`, and returns that address with the actual port; empty if the port is
/// taken. Jobs that ask for port 0 share one port, so a job that never starts costs only the memory for its secret.
std::optional<SocketAddress> serve_rendezvous(const SocketAddress& address, const Secret& secret);

/// After a job has failed: if this process is its root, waits briefly so that PEs that are still starting learn why.
void await_late_pes(const Secret& secret);

/// Stops accepting a job's PEs when it is destroyed, so that no port stays open for PEs that will not come.
class ServedJob {
 public:
  explicit ServedJob(const Secret& secret) : job_(job_key(secret)) {}
  ServedJob(const ServedJob&) = delete;
  ServedJob& operator=(const ServedJob&) = delete;
  ~ServedJob();

 private:
  Token job_;
};

}  // namespace railyard::bootstrap
