#include "bootstrap/socket/control_connection.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/threads.hpp"
#include "bootstrap/socket/connector.hpp"

namespace railyard::bootstrap {
namespace {

constexpr std::chrono::seconds kWaitForCause{3};
constexpr std::chrono::seconds kWaitForEnd{1};

}  // namespace

ControlConnection::ControlConnection(const JoinInfo& info, Seconds timeout)
    : root_title_(info.root_title),
      event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      connection_(connect_to_rendezvous(info, timeout)) {
  if (!event_) fail(ErrorKind::system, "cannot make an eventfd: {}; raise ulimit -n", errno_text(errno));
  connection_.expect_acknowledgements(timeout);
  thread_ = std::thread(&ControlConnection::run, this);
}

ControlConnection::~ControlConnection() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  shutdown(connection_.descriptor(), SHUT_RDWR);
  thread_.join();
}

void ControlConnection::run() {
  become_helper_thread("railyard-watch");
  std::unique_lock lock(mutex_);
  try {
    receive_until_end(lock);
  } catch (const Error& error) {
    fail_with(error, lock);
  }
  ended_ = true;
  changed_.notify_all();
}

void ControlConnection::receive_until_end(std::unique_lock<std::mutex>& lock) {
  while (!closing_) {
    std::optional<Message> message = connection_.receive();
    if (!message && connection_.peer_unreachable()) {
      fail(ErrorKind::timeout,
           "{} is cut off: its machine has stopped answering {}; check both machines' network, or raise "
           "RAILYARD_TIMEOUT",
           root_title_, host_name());
    }
    if (!message && connection_.closed()) {
      fail(ErrorKind::remote, "{} has gone before the job's end; see its output for why", root_title_);
    }
    if (!message) {
      lock.unlock();
      pollfd readable{connection_.descriptor(), POLLIN};
      poll(&readable, 1, -1);
      lock.lock();
    } else if (const auto* const failure = std::get_if<Failure>(&*message)) {
      throw Error(failure->kind, failure->text);
    } else if (const auto* const exit = std::get_if<Exit>(&*message)) {
      std::fflush(nullptr);
      if (const auto last_call = before_global_exit.load()) last_call();
      // Not quick_exit, which from glibc 2.41 waits for an exit() that another thread is in.
      _exit(exit->status);
    } else if (const auto* const root = std::get_if<RootName>(&*message)) {
      root_title_ = root->name;
    } else if (const auto* const warning = std::get_if<Warning>(&*message)) {
      log(LogLevel::warning, warning->text);
    } else {
      reply_ = std::move(message);
      eventfd_write(event_.get(), 1);
      if (std::holds_alternative<Leave>(*reply_)) return;
    }
  }
}

void ControlConnection::fail_with(const Error& error, std::unique_lock<std::mutex>& lock) {
  if (failure_) return;
  failure_ = error;
  const OnPeerFailure on_failure = std::exchange(on_failure_, nullptr);
  eventfd_write(event_.get(), 1);
  changed_.notify_all();
  if (!on_failure) return;
  lock.unlock();
  on_failure(error);
  lock.lock();
}

void ControlConnection::report_failure_to(OnPeerFailure on_failure) {
  const std::scoped_lock lock(mutex_);
  if (failure_) throw Error(*failure_);
  on_failure_ = std::move(on_failure);
}

void ControlConnection::send(const Message& message) {
  const std::scoped_lock lock(mutex_);
  connection_.send(message);
}

std::optional<Message> ControlConnection::take_reply() {
  const std::scoped_lock lock(mutex_);
  eventfd_t ignored = 0;
  if (!failure_) eventfd_read(event_.get(), &ignored);
  return std::exchange(reply_, std::nullopt);
}

void ControlConnection::throw_if_failed() {
  const std::scoped_lock lock(mutex_);
  if (failure_) throw Error(*failure_);
}

void ControlConnection::throw_cause_of(const Error& symptom) {
  std::unique_lock lock(mutex_);
  if (changed_.wait_for(lock, kWaitForCause, [this] { return failure_.has_value(); })) throw Error(*failure_);
  lock.unlock();
  abort(symptom);
  throw Error(symptom);
}

void ControlConnection::abort(const Error& error) {
  std::unique_lock lock(mutex_);
  if (failure_) return;
  connection_.send(Abort{error.what()});
  on_failure_ = nullptr;
  fail_with(error, lock);
  await_end(lock);
}

void ControlConnection::exit_job(int status) {
  std::unique_lock lock(mutex_);
  connection_.send(Exit{status});
  await_end(lock);
}

void ControlConnection::await_end(std::unique_lock<std::mutex>& lock) {
  changed_.wait_for(lock, kWaitForEnd, [this] { return ended_; });
}

}  // namespace railyard::bootstrap
