#include "bootstrap/socket/call.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace railyard::bootstrap {
namespace {

constexpr int kMostDials = 3;  // A listener in a flood of strangers may drop a PE that is slow to greet.
constexpr Seconds kFirstPause{0.01};
constexpr Seconds kLongestPause{0.5};

/// Sleeps until a call is answered or `time` is up. Unless `patient`, also until none rings.
Call* await_answer(std::vector<Call>& calls, Seconds time, bool patient) {
  const auto began = Clock::now();
  for (;;) {
    std::vector<pollfd> ringing;
    for (Call& call : calls) {
      const Call::State state = call.advance();
      if (state == Call::State::answered) return &call;
      if (state == Call::State::ringing) ringing.push_back(call.awaited());
    }
    const Seconds left = time - (Clock::now() - began);
    if (left <= Seconds(0) || (ringing.empty() && !patient)) return nullptr;
    poll(ringing.data(), ringing.size(), poll_milliseconds(left));
  }
}

std::vector<Call> call_everywhere(const Ticket& ticket) {
  std::vector<Call> calls;
  for (const SocketAddress& address : resolve(ticket.host)) {
    for (const std::uint16_t port : ticket.ports) calls.emplace_back(address.with_port(port), ticket.secret);
  }
  return calls;
}

[[noreturn]] void fail_to_reach(const Ticket& ticket, std::vector<Call>& calls, Seconds timeout) {
  std::string where = fmt::format("{}: the name has no address here", ticket.host);
  bool timed_out = ticket.venue == Venue::first_pe;
  if (!calls.empty()) {
    const auto rejected = std::ranges::find(calls, Call::State::rejected, &Call::advance);
    Call& call = rejected != calls.end() ? *rejected : calls.front();
    where = fmt::format("{}: {}", to_string(call.address()), call.trouble());
    timed_out |= call.advance() == Call::State::ringing;
  }
  fail(timed_out ? ErrorKind::timeout : ErrorKind::remote, "PE {} on {} cannot reach {}{} ({}); {}", ticket.rank,
       host_name(), ticket.host_title, timed_out ? fmt::format(" in {} s", timeout.count()) : "", where, ticket.remedy);
}

}  // namespace

Call::Call(const SocketAddress& address, const Secret& secret) : address_(address), secret_(secret) { dial(); }

void Call::dial() {
  ++dialled_;
  greeted_ = false;
  greeting_ = greet(secret_, address_.port);
  connection_.emplace(address_);
  connection_->send_bytes(to_bytes(greeting_));
}

Call::State Call::advance() {
  while (state_ == State::ringing) {
    greeted_ = connection_->flush();
    if (!greeted_) break;
    if (const auto bytes = connection_->receive_bytes(sizeof(Answer))) {
      answer_ = from_bytes<Answer>(*bytes);
      state_ = is_valid(answer_, secret_, greeting_) ? State::answered : State::rejected;
    } else if (!connection_->closed()) {
      break;
    } else if (connection_->fell_silent()) {
      state_ = State::unreachable;
    } else if (dialled_ == kMostDials) {
      state_ = State::rejected;
    } else {
      dial();
    }
  }
  return state_;
}

pollfd Call::awaited() const {
  if (state_ != State::ringing) return {-1};
  return {connection_->descriptor(), static_cast<short>(greeted_ ? POLLIN : POLLOUT)};
}

std::string Call::trouble() const {
  if (state_ == State::unreachable) return errno_text(connection_->error());
  return state_ == State::rejected ? "what listens there does not share this job's secret" : "no answer";
}

Connection Call::enter(const Ticket& ticket) && {
  connection_->send_bytes(to_bytes(prove(secret_, answer_, {kProtocol, ticket.rank, ticket.size})));
  return std::move(*connection_);
}

Connection reach_rendezvous(const Ticket& ticket, Seconds timeout) {
  // PE 0 may start late, and its name may come late too. Any other host listened before the ticket was made.
  const bool patient = ticket.venue == Venue::first_pe;
  const auto began = Clock::now();
  std::vector<Call> calls = call_everywhere(ticket);
  for (Seconds pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    if (Call* const call = await_answer(calls, patient ? pause : timeout, patient)) {
      return std::move(*call).enter(ticket);
    }
    if (!patient || Clock::now() - began >= timeout) fail_to_reach(ticket, calls, timeout);
    if (calls.empty()) calls = call_everywhere(ticket);
    for (Call& call : calls) {
      const Call::State state = call.advance();
      if (state == Call::State::unreachable || state == Call::State::rejected) call = {call.address(), ticket.secret};
    }
  }
}

bool answers_at(const SocketAddress& address, const Secret& secret) {
  std::vector<Call> calls;
  calls.emplace_back(address, secret);
  return await_answer(calls, kLongestPause, false) != nullptr;
}

}  // namespace railyard::bootstrap
