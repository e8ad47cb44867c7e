#include "bootstrap/lifeline.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "base/bytes.hpp"
#include "base/threads.hpp"
#include "bootstrap/listener.hpp"

namespace railyard::bootstrap {
namespace {

constexpr std::chrono::seconds kWaitForCause{3};
constexpr std::size_t kLongestReason = 8192;  // so that one send always takes it whole

}  // namespace

int poll_milliseconds(std::chrono::duration<double> time) {
  return static_cast<int>(std::ceil(std::clamp(time.count(), 0.0, 3600.0) * 1000));
}

Lifeline::Lifeline(const Ticket& ticket, std::chrono::duration<double> timeout)
    : rendezvous_(to_string(ticket.rendezvous)),
      news_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      connection_(call(ticket.rendezvous, ticket)) {
  if (!news_) fail(ErrorKind::system, "cannot make an eventfd: {}; raise ulimit -n", errno_text(errno));
  while (!connection_.flush()) {
    pollfd writable{connection_.descriptor(), POLLOUT};
    if (poll(&writable, 1, poll_milliseconds(timeout)) == 0) {
      fail(ErrorKind::timeout, "the job's launcher at {} does not answer; check the firewall", rendezvous_);
    }
  }
  if (connection_.closed()) {
    fail(ErrorKind::remote, "no launcher listens at {}; if its job is over, unset the RAILYARD_RUN_* variables",
         rendezvous_);
  }
  thread_ = std::thread(&Lifeline::listen, this);
}

Lifeline::~Lifeline() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  shutdown(connection_.descriptor(), SHUT_RDWR);
  thread_.join();
}

void Lifeline::listen() {
  settle_thread("railyard-watch", {});
  for (;;) {
    std::unique_lock lock(mutex_);
    if (closing_) return;
    std::optional<Frame> frame = connection_.receive();
    if (frame && frame->tag == Tag::failure) {
      return fail_with(Error(static_cast<ErrorKind>(frame->payload.at(0)), frame->payload.substr(1)), std::move(lock));
    }
    if (frame && frame->tag == Tag::exit) {
      std::fflush(nullptr);
      _exit(from_bytes<int>(frame->payload));
    }
    if (frame) {
      reply_ = std::move(frame->payload);
      eventfd_write(news_.get(), 1);
      if (frame->tag == Tag::leave) return;
    } else if (connection_.closed()) {
      return fail_with(Error(ErrorKind::remote, fmt::format("the job's launcher at {} has gone", rendezvous_)),
                       std::move(lock));
    } else {
      lock.unlock();
      pollfd readable{connection_.descriptor(), POLLIN};
      poll(&readable, 1, -1);
    }
  }
}

void Lifeline::fail_with(const Error& error, std::unique_lock<std::mutex> lock) {
  if (failure_) return;
  failure_ = error;
  const OnPeerFailure on_failure = std::exchange(on_failure_, nullptr);
  eventfd_write(news_.get(), 1);
  failed_.notify_all();
  lock.unlock();
  if (on_failure) on_failure(error);
}

void Lifeline::report_failure_to(OnPeerFailure on_failure) {
  const std::scoped_lock lock(mutex_);
  if (failure_) throw Error(*failure_);
  on_failure_ = std::move(on_failure);
}

void Lifeline::send(Tag tag, std::string_view payload) {
  const std::scoped_lock lock(mutex_);
  connection_.send(tag, payload);
}

std::optional<std::string> Lifeline::take_reply() {
  const std::scoped_lock lock(mutex_);
  eventfd_t ignored = 0;
  if (!failure_) eventfd_read(news_.get(), &ignored);
  return std::exchange(reply_, std::nullopt);
}

void Lifeline::throw_if_failed() {
  const std::scoped_lock lock(mutex_);
  if (failure_) throw Error(*failure_);
}

void Lifeline::throw_cause_of(const Error& symptom) {
  std::unique_lock lock(mutex_);
  if (failed_.wait_for(lock, kWaitForCause, [this] { return failure_.has_value(); })) throw Error(*failure_);
  lock.unlock();
  abort(symptom);
  throw Error(symptom);
}

void Lifeline::abort(const Error& error) {
  std::unique_lock lock(mutex_);
  if (!failure_) connection_.send(Tag::abort, std::string_view(error.what()).substr(0, kLongestReason));
  on_failure_ = nullptr;
  fail_with(error, std::move(lock));
}

}  // namespace railyard::bootstrap
