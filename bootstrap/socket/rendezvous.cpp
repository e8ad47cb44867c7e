#include "bootstrap/socket/rendezvous.hpp"

#include <fmt/format.h>
#include <sys/timerfd.h>

#include <algorithm>

#include "base/descriptor_limit.hpp"
#include "base/error.hpp"
#include "bootstrap/socket/exchange.hpp"

namespace railyard::bootstrap {
namespace {

constexpr int kTimerKey = -1;
constexpr std::size_t kMostNamed = 8;

// A dying process closes its sockets just before its parent gets the exit status. The launcher waits for that status,
// which makes a better message than a broken connection.
constexpr itimerspec kWaitForExitStatus{.it_value = {.tv_nsec = 300'000'000}};

std::string name_pes(std::vector<int> ranks) {
  const std::size_t count = ranks.size();
  ranks.resize(std::min(count, kMostNamed));
  return fmt::format("PE{} {}{}", count == 1 ? "" : "s", fmt::join(ranks, ", "),
                     count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "");
}

}  // namespace

std::string describe_abort(int rank, std::string_view reason) {
  const bool named = reason.starts_with(fmt::format("PE {}:", rank)) || reason.starts_with(fmt::format("PE {} ", rank));
  return named ? std::string(reason) : fmt::format("PE {} failed: {}", rank, reason);
}

Rendezvous::Rendezvous() = default;

Rendezvous::Rendezvous(int size)
    : in_launcher_(true), timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)), members_(size) {
  if (!timer_) fail(ErrorKind::system, "cannot make a timer: {}; raise ulimit -n", errno_text(errno));
  poller_.watch(timer_.get(), kTimerKey);
}

template <class MessageFor>
void Rendezvous::send_to_all(MessageFor message_for) {
  for (int each = 1; each <= size(); ++each) {
    const int rank = (root_.value_or(0) + each) % size();
    if (members_[rank].connection) members_[rank].connection->send(message_for(rank));
  }
}

std::string Rendezvous::name(int rank) const {
  const std::optional<Join>& joined = members_[rank].joined;
  return joined ? fmt::format("PE {} on {}", rank, stored_text(joined->host)) : fmt::format("PE {}", rank);
}

std::optional<std::string> Rendezvous::reason_to_reject(const Identity& identity) const {
  if (identity.protocol != kProtocol) {
    return fmt::format(
        "PE {} uses another version of Railyard than the process that runs the rendezvous; give the PEs "
        "and their launcher one build",
        identity.rank);
  }
  if (identity.rank < 0 || identity.rank >= identity.size || identity.size > kMostPes) {
    return fmt::format("a process calls itself PE {} of {}; number the PEs from 0", identity.rank, identity.size);
  }
  if (members_.empty()) return std::nullopt;
  if (identity.size != size()) {
    const int other = std::ranges::find(members_, true, &Member::seen) - members_.begin();
    return fmt::format("PE {} takes the job to have {} PEs, but {} to have {}; give all PEs the same size",
                       identity.rank, identity.size, other < size() ? name(other) : "its launcher", size());
  }
  if (!members_[identity.rank].seen) return std::nullopt;
  return fmt::format("another process is {} already; {}", name(identity.rank),
                     in_launcher_ ? "a PE that starts a job of its own must unset the RAILYARD_RUN_* variables for it"
                                  : "give each PE a rank of its own");
}

void Rendezvous::add_client(Listener::Client client) {
  const Identity& identity = client.identity;
  const std::optional<std::string> rejection = reason_to_reject(identity);
  if (!rejection && members_.empty()) {
    members_.resize(identity.size);
    allow_descriptors(identity.size);
  }
  if (identity.rank >= 0 && identity.rank < size() && !std::exchange(members_[identity.rank].seen, true)) ++seen_;

  if (failure_) {
    client.connection.send(Failure{failure_->kind(), failure_->what()});
  } else if (rejection) {
    client.connection.send(Failure{ErrorKind::usage, *rejection});
    if (members_.empty() || joined_ < members_.size()) fail_job(ErrorKind::usage, *rejection);
  } else {
    poller_.watch(client.connection.descriptor(), identity.rank);
    if (root_) client.connection.send(RootName{name(*root_)});
    members_[identity.rank].connection = std::move(client.connection);
    ++connected_;
  }
}

void Rendezvous::serve() {
  const std::optional<int> key = poller_.next();
  if (key >= 0) {
    receive_from(*key);
  } else if (key == kTimerKey) {
    poller_.forget(timer_.get());
    fail_job(ErrorKind::remote, fmt::format("PE {} left the job without calling finalize", *lost_));
  }
}

void Rendezvous::receive_from(int rank) try {
  std::optional<Connection>& connection = members_[rank].connection;
  while (connection) {
    const std::optional<Message> message = connection->receive();
    if (!message) break;
    if (!failure_) handle(rank, *message);
  }
  if (connection && connection->closed()) handle_disconnect(rank);
} catch (const Error& error) {
  fail_job(error.kind(), fmt::format("from {}: {}", name(rank), error.what()));
  disconnect(members_[rank]);
}

void Rendezvous::handle(int rank, const Message& message) {
  if (const auto* const joining = std::get_if<Join>(&message); joining != nullptr && !members_[rank].joined) {
    join(rank, *joining);
  } else if (const auto* const waiting = std::get_if<Waiting>(&message)) {
    members_[rank].waits_in = waiting->step;
  } else if (const auto* const overdue = std::get_if<Overdue>(&message)) {
    report_late_pes(rank, *overdue);
  } else if (const auto* const abort = std::get_if<Abort>(&message)) {
    fail_job(ErrorKind::remote, describe_abort(rank, abort->reason));
  } else if (const auto* const exit = std::get_if<Exit>(&message)) {
    exit_job(rank, exit->status);
  } else if (std::holds_alternative<Leave>(message)) {
    leave();
  } else {
    fail(ErrorKind::remote, "a message came out of turn; give all PEs one build of Railyard");
  }
}

void Rendezvous::join(int rank, const Join& join) {
  members_[rank].joined = join;
  members_[rank].connection->expect_acknowledgements(Seconds(join.timeout));
  if (!root_ && join.process == this_process()) {
    root_ = rank;
    send_to_all([&](int) { return RootName{name(rank)}; });
  }
  ++joined_;
  check_for_early_exit();
  if (joined_ == members_.size() && !failure_ && !lost_) send_peer_addresses();
}

void Rendezvous::send_peer_addresses() {
  send_to_all([&](int rank) {
    // A PE that listens on all addresses is on the root's machine. Give `rank` the address at which it reached the
    // root.
    const SocketAddress this_machine = SocketAddress::of(members_[rank].connection->descriptor());
    Peers peers;
    for (int round = 0; round < round_count(size()); ++round) {
      const SocketAddress& listener = members_[receiver_in(round, rank, size())].joined->listener;
      peers.listeners.push_back(listener.is_any() ? this_machine.with_port(listener.port) : listener);
    }
    return peers;
  });
}

void Rendezvous::leave() {
  if (++left_ < members_.size() || lost_) return;
  send_to_all([](int) { return Leave{}; });
  for (Member& member : members_) {
    disconnect(member);
    member = {};
  }
  seen_ = joined_ = left_ = warned_in_ = 0;
}

void Rendezvous::exit_job(int rank, int status) {
  exit_status_ = status;
  failure_ = Error(ErrorKind::remote, fmt::format("PE {} ended the job with status {}", rank, status));
  send_to_all([&](int each) { return each == rank ? Message(Leave{}) : Exit{status}; });
}

void Rendezvous::report_late_pes(int rank, const Overdue& wait) {
  if (wait.step != 0 && wait.step <= warned_in_) return;
  std::vector<int> late;
  for (int each = 0; each < size(); ++each) {
    if (each != rank && (!members_[each].joined || members_[each].waits_in < wait.step)) late.push_back(each);
  }
  const std::string names = late.empty() ? "the others" : name_pes(late);
  if (wait.step != 0) {
    warned_in_ = wait.step;
    members_[rank].connection->send(
        Warning{fmt::format("still in a collective call after {} s, waiting for {}", wait.seconds, names)});
  } else if (!late.empty()) {
    fail_job(ErrorKind::timeout, fmt::format("PE {} waited {} s in init for {}; start a process for each rank and look "
                                             "for what holds it up, or raise RAILYARD_TIMEOUT",
                                             rank, wait.seconds, names));
  }
}

void Rendezvous::handle_disconnect(int rank) {
  const bool unreachable = members_[rank].connection->peer_unreachable();
  disconnect(members_[rank]);
  if (lost_) return;
  lost_ = rank;
  if (in_launcher_) {
    timerfd_settime(timer_.get(), 0, &kWaitForExitStatus, nullptr);
  } else if (unreachable) {
    fail_job(ErrorKind::timeout, fmt::format("{} is cut off: its machine has stopped answering {}; check that machine "
                                             "and its network, or raise RAILYARD_TIMEOUT",
                                             name(rank), host_name()));
  } else {
    fail_job(ErrorKind::remote,
             fmt::format("{} left the job without calling finalize; see its output for why it ended", name(rank)));
  }
}

void Rendezvous::disconnect(Member& member) {
  if (!member.connection) return;
  poller_.forget(member.connection->descriptor());
  member.connection.reset();
  --connected_;
}

void Rendezvous::process_ended(int rank, bool succeeded, const std::string& how) {
  receive_from(rank);
  if (!succeeded) {
    fail_job(ErrorKind::remote, fmt::format("PE {} {}", rank, how));
  } else if (members_[rank].joined) {
    fail_job(ErrorKind::remote, fmt::format("PE {} {} without calling finalize", rank, how));
  } else if (!exited_) {
    exited_ = rank;
    check_for_early_exit();
  }
}

void Rendezvous::check_for_early_exit() {
  if (!exited_ || joined_ == 0) return;
  fail_job(
      ErrorKind::remote,
      fmt::format("PE {} exited with status 0 while others wait for it in init; all PEs must call init", *exited_));
}

void Rendezvous::fail_job(ErrorKind kind, const std::string& message) {
  if (failure_) return;
  failure_ = Error(kind, message);
  send_to_all([&](int) { return Failure{kind, message}; });
}

}  // namespace railyard::bootstrap
