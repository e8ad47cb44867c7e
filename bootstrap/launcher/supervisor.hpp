#pragma once

#include <sys/types.h>

#include <csignal>

#include "bootstrap/launcher/launcher.hpp"

namespace railyard::bootstrap {

/// The main function of the launcher's child. It starts the PEs with the given signal mask, serves their rendezvous and
/// waits until all have ended. SIGTERM, or the launcher's death, ends the job. Returns the launcher's exit status.
int supervise(const JobSpec& job, pid_t launcher, const sigset_t& blocked_in_pes) noexcept;

}  // namespace railyard::bootstrap
