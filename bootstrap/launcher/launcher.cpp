// The launcher is two processes, so that either can clean up when the other is killed. The one that the user started
// only forwards interrupts, and its child supervises the PEs.

#include "bootstrap/launcher/launcher.hpp"

#include <sys/wait.h>

#include <cstdio>

#include "base/error.hpp"
#include "bootstrap/launcher/processes.hpp"
#include "bootstrap/launcher/supervisor.hpp"

namespace railyard::bootstrap {
namespace {

/// The signals that the launcher handles. One that is ignored on entry, as under nohup, stays ignored.
sigset_t awaited_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  for (const int interrupt : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction action{};
    sigaction(interrupt, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, interrupt);
  }
  return signals;
}

}  // namespace

int run_job(const JobSpec& job) {
  if (job.hosts > job.pes) {
    fail(ErrorKind::usage, "--pretend-hosts {} needs at least as many PEs, but there are {}", job.hosts, job.pes);
  }
  const sigset_t awaited = awaited_signals();
  sigset_t blocked_before;
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &blocked_before);
  const std::set<pid_t> not_the_jobs = children();
  adopt_orphans();
  std::fflush(nullptr);

  const pid_t launcher = getpid();
  const pid_t supervisor = fork();
  if (supervisor < 0) fail(ErrorKind::system, "cannot start a process: {}; raise ulimit -u", errno_text(errno));
  if (supervisor == 0) _exit(supervise(job, launcher, blocked_before));

  int status = 0;
  int interrupt = 0;
  while (waitpid(supervisor, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&awaited, nullptr);
    if (signal < 0 || signal == SIGCHLD) continue;
    interrupt = signal;
    kill(supervisor, SIGTERM);
  }
  if (!WIFEXITED(status)) {
    kill_children(not_the_jobs);
    log(LogLevel::error, fmt::format("the job's supervisor {}", describe_end(status)));
  }
  sigprocmask(SIG_SETMASK, &blocked_before, nullptr);
  if (interrupt != 0) std::raise(interrupt);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

}  // namespace railyard::bootstrap
