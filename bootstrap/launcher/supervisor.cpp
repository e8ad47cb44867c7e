#include "bootstrap/launcher/supervisor.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>

#include "base/error.hpp"
#include "bootstrap/launcher/processes.hpp"
#include "bootstrap/socket/join_info.hpp"
#include "bootstrap/socket/rendezvous.hpp"

namespace railyard::bootstrap {
namespace {

constexpr std::chrono::seconds kGrace{2};  // for PEs to report a failure and exit by themselves
constexpr std::chrono::seconds kTimeToTerminate{1};

int host_group_of(int rank, const JobSpec& job) {
  return job.placement == Placement::round_robin ? rank % job.hosts : rank * job.hosts / job.pes;
}

/// Returns a signalfd for SIGCHLD and SIGTERM. It blocks all signals, so that none can interrupt the clean-up.
FileDescriptor take_signals() {
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGTERM);
  FileDescriptor descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!descriptor) fail(ErrorKind::system, "cannot watch signals: {}; raise ulimit -n", errno_text(errno));
  return descriptor;
}

void allow_all_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class Supervisor {
 public:
  explicit Supervisor(int pes) : rendezvous_(pes) { listener_.expect(secret_); }

  void start(const JobSpec& job, const sigset_t& blocked) {
    for (int rank = 0; rank < job.pes; ++rank) {
      JoinInfo info = launcher_join_info(listener_.address(), secret_, rank, job.pes);
      info.host_group = host_group_of(rank, job);
      ranks_[start_process({job.command, variables_of(info), rank == 0, blocked})] = rank;
    }
    // The PEs stay in the terminal's process group. This process leaves it, to survive a kill of the whole group.
    setpgid(0, 0);
    allow_all_descriptors();
  }

  /// Waits for the job to end, and kills what is left of it. Returns its exit status.
  int watch() {
    while (!ranks_.empty() && !rendezvous_.failure()) wait(std::chrono::hours(1));
    const bool failed = rendezvous_.failure() && rendezvous_.exit_status() != 0;
    if (failed) log(LogLevel::error, rendezvous_.failure()->what());

    for (const auto end = Clock::now() + kGrace; any_child_ && !interrupted_ && Clock::now() < end;) {
      wait(end - Clock::now());
    }
    std::set<pid_t> told;
    for (const auto end = Clock::now() + kTimeToTerminate; any_child_ && Clock::now() < end;) {
      for (const pid_t child : children()) {
        if (told.insert(child).second) kill(child, SIGTERM);
      }
      wait(end - Clock::now());
    }
    if (any_child_) kill_children();
    if (!rendezvous_.failure()) return 0;
    // Only a status's low byte reaches the shell, where 256 would pass for a success.
    const int status = rendezvous_.exit_status().value_or(1);
    return status != 0 && status % 256 == 0 ? 1 : status;
  }

 private:
  void wait(Clock::duration longest) {
    std::array descriptors{pollfd{signals_.get(), POLLIN}, pollfd{rendezvous_.descriptor(), POLLIN},
                           pollfd{listener_.descriptor(), POLLIN}};
    poll(descriptors.data(), descriptors.size(), poll_milliseconds(longest));
    if (descriptors[1].revents != 0) rendezvous_.serve();
    if (auto client = listener_.progress()) rendezvous_.add_client(std::move(*client));
    if (descriptors[0].revents == 0) return;
    for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;) {
      interrupted_ |= signal.ssi_signo == SIGTERM;
    }
    if (interrupted_) rendezvous_.fail_job(ErrorKind::remote, "the job was interrupted");
    reap();
  }

  void reap() {
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
      if (const auto pe = ranks_.extract(child))
        rendezvous_.process_ended(pe.mapped(), status == 0, describe_end(status));
    }
    any_child_ = child == 0;
  }

  FileDescriptor signals_ = take_signals();
  Secret secret_ = random_token();
  Listener listener_{listen_on(SocketAddress::loopback())};
  Rendezvous rendezvous_;
  std::map<pid_t, int> ranks_;  ///< Of the PEs that still run.
  bool any_child_ = true;
  bool interrupted_ = false;
};

}  // namespace

int supervise(const JobSpec& job, pid_t launcher, const sigset_t& blocked_in_pes) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != launcher) return 1;
  adopt_orphans();
  try {
    Supervisor supervisor(job.pes);
    supervisor.start(job, blocked_in_pes);
    return supervisor.watch();
  } catch (const std::exception& error) {
    kill_children();
    log(LogLevel::error, error.what());
    const auto* const ours = dynamic_cast<const Error*>(&error);
    return ours != nullptr && ours->kind() == ErrorKind::usage ? 2 : 1;
  }
}

}  // namespace railyard::bootstrap
