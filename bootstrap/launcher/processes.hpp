#pragma once

#include <sys/types.h>

#include <csignal>
#include <set>
#include <string>
#include <vector>

#include "base/settings.hpp"

namespace railyard::bootstrap {

struct ProcessSpec {
  std::vector<std::string> command;
  Environment variables;  ///< Beside the caller's.
  bool reads_input = false;
  sigset_t blocked_signals;
};

/// Starts a child that dies with the caller, which must have one thread. Throws if the program cannot be run.
pid_t start_process(const ProcessSpec& spec);

/// Makes the caller the parent of its descendants' orphans, so that none can slip away.
void adopt_orphans();

/// Only a child's number is safe to signal: it cannot be reused until its parent has reaped it.
std::set<pid_t> children();

/// Kills and reaps all children but `spared`, and the orphans that they leave.
void kill_children(const std::set<pid_t>& spared = {});

/// A status of waitpid(), as in "exited with status 3".
std::string describe_end(int status);

}  // namespace railyard::bootstrap
