#include "bootstrap/socket/operator_socket.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/un.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace railyard::bootstrap {
namespace {

constexpr std::string_view kOperatorPrefix = "railyard/";
constexpr Seconds kTimeToTakeCall{20};
constexpr Seconds kTimeForEachPe{2};
constexpr Seconds kTimeToGather{600};
constexpr Seconds kTimeToSend{5};
constexpr std::size_t kLongestStatus = std::size_t{1} << 30;

/// Binds or connects a new socket. The result is empty if that fails.
Socket open_operator_socket(std::string_view job, pid_t process, decltype(&::connect) use) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length =
      fmt::format("{}{}/{}", kOperatorPrefix, job, process).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  Socket opened(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  return opened && use(opened.get(), reinterpret_cast<sockaddr*>(&address), size) == 0 ? std::move(opened) : Socket();
}

ucred far_end_of(const Socket& socket) {
  ucred credentials{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof credentials;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size);
  return credentials;
}

bool descends_from(pid_t process, pid_t ancestor) {
  while (process > 0 && process != ancestor) {
    std::ifstream status(fmt::format("/proc/{}/status", process));
    process = 0;
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("PPid:")) process = parse_number<pid_t>(line.substr(line.find(':') + 1)).value_or(0);
    }
  }
  return process > 0;
}

/// The PEs' processes, by job.
std::map<std::string, std::set<pid_t>> jobs_under(pid_t ancestor) {
  std::map<std::string, std::set<pid_t>> jobs;
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t name = line.find(fmt::format(" @{}", kOperatorPrefix));
    if (name == std::string::npos) continue;
    const std::vector<std::string_view> parts = split(std::string_view(line).substr(name), "/");
    const std::optional<pid_t> process = parts.size() == 3 ? parse_number<pid_t>(parts[2]) : std::nullopt;
    if (process && descends_from(*process, ancestor)) jobs[std::string(parts[1])].insert(*process);
  }
  return jobs;
}

/// The first of the connections to bring a frame, or null after `time`.
Connection* await_frame(std::span<Connection> connections, Seconds time, std::string& payload) {
  for (const auto began = Clock::now();;) {
    std::vector<pollfd> awaited;
    for (Connection& connection : connections) {
      if (std::optional<Frame> frame = connection.receive_frame(kLongestStatus)) {
        payload = std::move(frame->payload);
        return &connection;
      }
      if (!connection.closed()) awaited.push_back({connection.descriptor(), POLLIN});
    }
    const Seconds left = time - (Clock::now() - began);
    if (awaited.empty() || left <= Seconds(0)) return nullptr;
    poll(awaited.data(), awaited.size(), poll_milliseconds(left));
  }
}

}  // namespace

OperatorSocket::OperatorSocket(std::uint64_t job)
    : socket_(open_operator_socket(fmt::format("{:x}", job), getpid(), ::bind)) {
  constexpr int kBacklog = 16;
  if (socket_ && listen(socket_.get(), kBacklog) == 0) return;
  log(LogLevel::info, fmt::format("`railyard status` will not reach this PE: {}", errno_text(errno)));
  socket_ = {};
}

bool OperatorSocket::answer(const std::function<std::string()>& status) {
  Socket accepted(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!accepted) return false;
  if (far_end_of(accepted).uid != geteuid()) return true;
  // An empty frame says at once that this PE will answer.
  Connection caller(std::move(accepted));
  caller.send(Tag::waiting, {});
  if (caller.closed()) return true;
  caller.send(Tag::warning, status());
  for (pollfd writable{caller.descriptor(), POLLOUT};
       !caller.flush() && poll(&writable, 1, poll_milliseconds(kTimeToSend)) > 0;) {
  }
  return true;
}

std::string ask_for_status(pid_t process) {
  const auto jobs = jobs_under(process);
  if (jobs.empty()) {
    fail(
        ErrorKind::usage,
        "process {} is neither a PE between init and finalize nor the launcher of one; run this on a PE's machine, and "
        "in its container",
        process);
  }
  if (jobs.size() > 1) {
    std::vector<pid_t> one_of_each;
    one_of_each.reserve(jobs.size());
    for (const auto& [job, pes] : jobs) one_of_each.push_back(*pes.begin());
    fail(ErrorKind::usage, "process {} has started {} jobs; name a PE of one: {}", process, jobs.size(),
         fmt::join(one_of_each, ", "));
  }
  const auto& [job, pes] = *jobs.begin();
  std::vector<Connection> calls;
  Connection* taken = nullptr;
  std::string status;
  // Any PE can answer for all, and some may be stopped.
  for (auto pe = pes.begin(); pe != pes.end() && taken == nullptr; ++pe) {
    Socket socket = open_operator_socket(job, *pe, ::connect);
    if (!socket) continue;
    const ucred owner = far_end_of(socket);
    if (owner.uid != geteuid()) {
      fail(ErrorKind::usage, "the job of process {} belongs to user {}, who alone may ask it; run this as that user",
           process, owner.uid);
    }
    if (owner.pid != *pe) continue;  // the name is that of a process in another container
    calls.emplace_back(std::move(socket));
    taken = await_frame(calls, kTimeForEachPe, status);
  }
  if (taken == nullptr) taken = await_frame(calls, kTimeToTakeCall, status);
  if (taken == nullptr || await_frame({taken, 1}, kTimeToGather, status) == nullptr) {
    fail(ErrorKind::remote,
         "the job of process {} gives no answer; it has just ended, or is stopped. Name the launcher or another PE, or "
         "continue it with kill -CONT",
         process);
  }
  return status;
}

}  // namespace railyard::bootstrap
