#pragma once

// Rendezvous for jobs with no launcher of ours, served by one thread of this process. The thread runs only while
// there are any, and never holds the process up. A port closes once its jobs have all their PEs.

#include "bootstrap/socket/join_info.hpp"

namespace railyard::bootstrap {

/// Awaits a job's PEs at `address`, and returns it with its port. Jobs that ask for port 0 share one, so a job that
/// never starts costs only its secret. Nothing if another has the port.
std::optional<SocketAddress> serve_rendezvous(const SocketAddress& address, const Secret& secret);

/// If this process hosts that job, which has failed, gives PEs that are on their way a moment to learn why.
void await_late_pes(const Secret& secret);

/// For PE 0: takes the first of the ticket's ports that is free, and leaves only that one in it.
void serve_rendezvous_on_pe0(JoinInfo& info);

}  // namespace railyard::bootstrap
