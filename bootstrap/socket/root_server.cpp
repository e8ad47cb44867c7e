#include "bootstrap/socket/root_server.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/threads.hpp"
#include "bootstrap/socket/rendezvous.hpp"

namespace railyard::bootstrap {
namespace {

constexpr std::chrono::seconds kWaitForLatePes{2};

class RootServer {
 public:
  RootServer() {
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
    jobs_.erase(job_key(secret));  // An earlier job of the same launch has the same key.
    eventfd_write(changed_.get(), 1);
    if (!serving_) std::thread(&RootServer::serve, this).detach();
    serving_ = true;
    return port->second.address();
  }

  void withdraw(const Token& job) {
    const std::scoped_lock lock(mutex_);
    for (auto& [address, port] : ports_) port.stop_expecting(job);
    eventfd_write(changed_.get(), 1);
  }

  void await_late_pes(const Token& job) {
    std::unique_lock lock(mutex_);
    served_.wait_for(lock, kWaitForLatePes, [&] { return !awaited(job); });
  }

 private:
  void serve() {
    become_helper_thread("railyard-root");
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
        port = accept_from(port->second) ? std::next(port) : ports_.erase(port);
      }
      // A job that failed during init is kept, so that PEs that connect later get the reason.
      std::erase_if(jobs_, [&](const auto& job) { return job.second.has_no_connections() && !awaited(job.first); });
      served_.notify_all();
    }
    serving_ = false;
  }

  bool accept_from(Listener& port) try {
    if (std::optional<Listener::Client> client = port.progress()) {
      const Token name = client->job;
      jobs_[name].add_client(std::move(*client));
      if (jobs_[name].complete()) port.stop_expecting(name);
    }
    return port.expects_anyone();
  } catch (const Error& error) {
    const std::string message = fmt::format("on {}, where the job's rendezvous runs: {}", host_name(), error.what());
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
  std::map<Token, Rendezvous> jobs_;         ///< By job key. Only jobs to which a PE has connected.
  bool serving_ = false;
};

/// The server is never destroyed, since its thread may run while the process exits. A forked child does not have that
/// thread, so it gets a new server.
RootServer& root_server() {
  static std::mutex mutex;
  static auto* const servers = new std::vector<RootServer*>;
  const std::scoped_lock lock(mutex);
  if (servers->empty() || servers->back()->inherited()) servers->push_back(new RootServer);
  return *servers->back();
}

}  // namespace

std::optional<SocketAddress> serve_rendezvous(const SocketAddress& address, const Secret& secret) {
  return root_server().open(address, secret);
}

void await_late_pes(const Secret& secret) { root_server().await_late_pes(job_key(secret)); }

ServedJob::~ServedJob() try { root_server().withdraw(job_); } catch (const std::exception&) {
  return;  // a server that could not start has no port
}

}  // namespace railyard::bootstrap
