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

/// Makes PE 0 the root, on the first free port of `info.ports`. Points `info` at that port on loopback.
void serve_rendezvous_on_pe0(JoinInfo& info);

}  // namespace railyard::bootstrap
