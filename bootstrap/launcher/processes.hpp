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
  Environment variables;  ///< Added to the caller's environment.
  bool reads_input = false;
  sigset_t blocked_signals;
};

/// Starts a child that dies with the caller, which must be single-threaded. Throws if the program cannot be run.
pid_t start_process(const ProcessSpec& spec);

/// Makes the caller a subreaper: orphaned descendants become its children, so it can find and kill them.
void adopt_orphans();

/// The caller's children. Only their pids are safe to signal, since a pid is not reused until its parent reaps it.
std::set<pid_t> children();

/// Kills and reaps all children but `spared`, and the orphans that they leave.
void kill_children(const std::set<pid_t>& spared = {});

/// Describes a status of waitpid(), as in "exited with status 3".
std::string describe_end(int status);

}  // namespace railyard::bootstrap
