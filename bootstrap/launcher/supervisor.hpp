#pragma once

#include <sys/types.h>

#include <csignal>

#include "bootstrap/launcher/launcher.hpp"

namespace railyard::bootstrap {

/// The life of the launcher's child: starts the PEs with that signal mask, hosts their rendezvous and sees them all
/// gone. SIGTERM, or the launcher's death, ends the job. Returns the launcher's exit status.
int supervise(const JobSpec& job, pid_t launcher, const sigset_t& blocked_in_pes) noexcept;

}  // namespace railyard::bootstrap
