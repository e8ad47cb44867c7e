#include "bootstrap/socket/hosting.hpp"

#include <fmt/format.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/threads.hpp"
#include "bootstrap/socket/call.hpp"
#include "bootstrap/socket/rendezvous.hpp"

namespace railyard::bootstrap {
namespace {

constexpr std::chrono::seconds kWaitForLatecomers{2};

class JobHost {
 public:
  JobHost() {
    if (!changed_) fail(ErrorKind::system, "cannot make an eventfd: {}; raise ulimit -n", errno_text(errno));
  }

  bool inherited() const { return process_ != getpid(); }

  std::optional<SocketAddress> open(const SocketAddress& address, const Secret& secret) {
    const std::scoped_lock lock(mutex_);
    auto port = ports_.find(address);
    if (port == ports_.end()) {
      Socket listening = listen_on(address);
      if (!listening) return std::nullopt;
      port = ports_.emplace(address, std::move(listening)).first;
    }
    port->second.expect(secret);
    jobs_.erase(public_name(secret));  // An earlier one of the same launch.
    eventfd_write(changed_.get(), 1);
    if (!serving_) std::thread(&JobHost::serve, this).detach();
    serving_ = true;
    return port->second.address();
  }

  void await_latecomers(const Token& job) {
    std::unique_lock lock(mutex_);
    served_.wait_for(lock, kWaitForLatecomers, [&] { return !awaited(job); });
  }

 private:
  void serve() {
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, nullptr);
    settle_thread("railyard-meet", {});
    std::unique_lock lock(mutex_);
    while (!ports_.empty() || !jobs_.empty()) {
      std::vector<pollfd> work{{changed_.get(), POLLIN}};
      for (const auto& [address, port] : ports_) work.push_back({port.descriptor(), POLLIN});
      for (const auto& [name, job] : jobs_) work.push_back({job.descriptor(), POLLIN});
      lock.unlock();
      poll(work.data(), work.size(), -1);
      lock.lock();
      eventfd_t ignored = 0;
      eventfd_read(changed_.get(), &ignored);
      for (auto& [name, job] : jobs_) job.serve();
      for (auto port = ports_.begin(); port != ports_.end();) {
        port = stays_open(port->second) ? std::next(port) : ports_.erase(port);
      }
      // A job that failed early stays, to tell those who come late why.
      std::erase_if(jobs_, [&](const auto& job) { return job.second.deserted() && !awaited(job.first); });
      served_.notify_all();
    }
    serving_ = false;
  }

  bool stays_open(Listener& port) try {
    if (std::optional<Listener::Caller> caller = port.admit()) {
      const Token name = caller->job;
      jobs_[name].admit(std::move(*caller));
      if (jobs_[name].complete()) port.stop_expecting(name);
    }
    return port.expects_anyone();
  } catch (const Error& error) {
    const std::string message = fmt::format("on {}, where the PEs meet: {}", host_name(), error.what());
    log(LogLevel::error, message);
    for (auto& [name, job] : jobs_) {
      if (port.expects(name)) job.fail_job(error.kind(), message);
    }
    return false;
  }

  bool awaited(const Token& job) const {
    return std::ranges::any_of(ports_, [&](const auto& port) { return port.second.expects(job); });
  }

  pid_t process_ = getpid();
  FileDescriptor changed_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  std::condition_variable served_;
  std::map<SocketAddress, Listener> ports_;  ///< By the address that was asked for.
  std::map<Token, Rendezvous> jobs_;         ///< Those that a PE has called.
  bool serving_ = false;
};

/// Never destroyed, since its thread may run while the process exits. A forked child lacks that thread, and starts
/// anew.
JobHost& job_host() {
  static std::mutex mutex;
  static auto* const hosts = new std::vector<JobHost*>;
  const std::scoped_lock lock(mutex);
  if (hosts->empty() || hosts->back()->inherited()) hosts->push_back(new JobHost);
  return *hosts->back();
}

}  // namespace

std::optional<SocketAddress> host_job(const SocketAddress& address, const Secret& secret) {
  return job_host().open(address, secret);
}

void await_latecomers(const Secret& secret) { job_host().await_latecomers(public_name(secret)); }

void host_as_first_pe(Ticket& ticket) {
  // Only the other machines know which of this one's addresses its name has for them.
  const SocketAddress address = ticket.one_machine ? SocketAddress::loopback() : SocketAddress{};
  for (const std::uint16_t port : ticket.ports) {
    if (host_job(address.with_port(port), ticket.secret)) {
      ticket.host = SocketAddress::loopback().host();
      ticket.ports = {port};
      return;
    }
    if (answers_at(SocketAddress::loopback().with_port(port), ticket.secret)) {
      fail(ErrorKind::usage,
           "another process on {} is PE 0 of this job already; give each PE a rank of its own, and each job a "
           "MASTER_PORT or a Slurm step of its own",
           host_name());
    }
  }
  fail(ErrorKind::system, "PE 0 on {} finds port {} taken; name a free one, as in RAILYARD_ROOT={}:5000", host_name(),
       fmt::join(ticket.ports, ", "), host_name());
}

}  // namespace railyard::bootstrap
