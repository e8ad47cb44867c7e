#include "bootstrap/rendezvous.hpp"

#include <fmt/format.h>
#include <sys/timerfd.h>

#include "base/bytes.hpp"
#include "bootstrap/exchange.hpp"

namespace railyard::bootstrap {
namespace {

constexpr int kListenerKey = -1;
constexpr int kTimerKey = -2;
constexpr std::size_t kMostNamed = 8;

// A dying process closes its sockets just before its parent learns why it died, which makes the better message.
constexpr itimerspec kWaitForExitStatus{.it_value = {.tv_nsec = 300'000'000}};

void send_failure(Connection& connection, const Error& error) {
  connection.send(Tag::failure, static_cast<char>(error.kind()) + std::string(error.what()));
}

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

Rendezvous::Rendezvous(const SocketAddress& address, int size)
    : secret_(make_secret()),
      listener_(address, secret_, size),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)),
      members_(size) {
  if (!timer_) fail(ErrorKind::system, "cannot make a timer: {}; raise ulimit -n", errno_text(errno));
  poller_.watch(listener_.descriptor(), kListenerKey);
  poller_.watch(timer_.get(), kTimerKey);
}

Ticket Rendezvous::ticket(int rank) const {
  return {listener_.address(), secret_, rank, static_cast<int>(members_.size())};
}

void Rendezvous::serve() {
  const std::optional<int> key = poller_.next();
  if (key >= 0) {
    hear(*key);
  } else if (key == kListenerKey) {
    if (auto caller = listener_.admit()) admit(std::move(*caller));
  } else if (key == kTimerKey) {
    poller_.forget(timer_.get());
    fail_job(ErrorKind::remote, fmt::format("PE {} left the job without calling finalize", *lost_));
  }
}

void Rendezvous::admit(Listener::Caller caller) {
  Member& member = members_[caller.rank];
  if (failure_) {
    send_failure(caller.connection, *failure_);
  } else if (member.connection) {
    send_failure(caller.connection,
                 Error(ErrorKind::usage, fmt::format("another process is PE {} already; a PE that starts a job of its "
                                                     "own must unset the RAILYARD_RUN_* variables for it",
                                                     caller.rank)));
  } else {
    poller_.watch(caller.connection.descriptor(), caller.rank);
    member.connection = std::move(caller.connection);
  }
}

void Rendezvous::hear(int rank) {
  std::optional<Connection>& connection = members_[rank].connection;
  while (connection) {
    const std::optional<Frame> frame = connection->receive();
    if (!frame) break;
    handle(rank, *frame);
  }
  if (connection && connection->closed()) lose(rank);
}

void Rendezvous::handle(int rank, const Frame& frame) {
  if (failure_) return;
  switch (frame.tag) {
    case Tag::join: return join(rank, frame.payload);
    case Tag::waiting: members_[rank].waits_in = from_bytes<std::uint64_t>(frame.payload); return;
    case Tag::timed_out: return time_out(rank, from_bytes<TimedOut>(frame.payload));
    case Tag::abort: return fail_job(ErrorKind::remote, describe_abort(rank, frame.payload));
    case Tag::leave: return leave();
    case Tag::exit: return exit_job(rank, from_bytes<int>(frame.payload));
    default: return fail_job(ErrorKind::remote, fmt::format("PE {} sent a message that has no meaning here", rank));
  }
}

void Rendezvous::join(int rank, const std::string& payload) {
  if (payload.size() != sizeof(Join) || from_bytes<Join>(payload).version != Join::kVersion) {
    return fail_job(ErrorKind::usage, fmt::format("PE {} uses another version of Railyard than its launcher; start it "
                                                  "with the `railyard` that came with its library",
                                                  rank));
  }
  members_[rank].listener = from_bytes<Join>(payload).listener;
  ++joined_;
  check_for_absentee();
  if (joined_ < members_.size() || failure_ || lost_) return;

  const int size = static_cast<int>(members_.size());
  for (int each = 0; each < size; ++each) {
    std::vector<SocketAddress> peers(round_count(size));
    for (int round = 0; round < round_count(size); ++round) {
      peers[round] = *members_[receiver_in(round, each, size)].listener;
    }
    members_[each].connection->send(Tag::peers, to_bytes(peers));
  }
}

void Rendezvous::leave() {
  if (++left_ < members_.size() || lost_) return;
  for (Member& member : members_) {
    member.connection->send(Tag::leave);
    poller_.forget(member.connection->descriptor());
    member = {};
  }
  joined_ = left_ = 0;
}

void Rendezvous::exit_job(int rank, int status) {
  ended_well_ = status == 0;
  failure_ = Error(ErrorKind::remote, fmt::format("PE {} ended the job with status {}", rank, status));
  for (Member& member : members_) {
    if (member.connection && &member != &members_[rank]) member.connection->send(Tag::exit, to_bytes(status));
  }
}

void Rendezvous::time_out(int rank, const TimedOut& wait) {
  std::vector<int> late;
  for (int each = 0; each < static_cast<int>(members_.size()); ++each) {
    const Member& member = members_[each];
    if (each != rank && (!member.listener || member.waits_in < wait.step)) late.push_back(each);
  }
  fail_job(ErrorKind::timeout,
           fmt::format("PE {} waited {} s in {} for {}; look for what holds {} up, or raise RAILYARD_TIMEOUT", rank,
                       wait.seconds, wait.step == 0 ? "init" : "a collective call",
                       late.empty() ? "the others" : name_pes(late), late.size() == 1 ? "it" : "them"));
}

void Rendezvous::lose(int rank) {
  poller_.forget(members_[rank].connection->descriptor());
  members_[rank].connection.reset();
  if (lost_) return;
  lost_ = rank;
  timerfd_settime(timer_.get(), 0, &kWaitForExitStatus, nullptr);
}

void Rendezvous::process_ended(int rank, bool succeeded, const std::string& how) {
  hear(rank);
  if (!succeeded) {
    fail_job(ErrorKind::remote, fmt::format("PE {} {}", rank, how));
  } else if (members_[rank].listener) {
    fail_job(ErrorKind::remote, fmt::format("PE {} {} without calling finalize", rank, how));
  } else if (!absentee_) {
    absentee_ = rank;
    check_for_absentee();
  }
}

void Rendezvous::check_for_absentee() {
  if (!absentee_ || joined_ == 0) return;
  fail_job(
      ErrorKind::remote,
      fmt::format("PE {} exited with status 0 while others wait for it in init; all PEs must call init", *absentee_));
}

void Rendezvous::fail_job(ErrorKind kind, const std::string& message) {
  if (failure_) return;
  failure_ = Error(kind, message);
  for (Member& member : members_) {
    if (member.connection) send_failure(*member.connection, *failure_);
  }
}

}  // namespace railyard::bootstrap
