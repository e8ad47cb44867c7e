#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/ticket.hpp"

namespace railyard::bootstrap {

/// A PE's connection to the rendezvous, with the thread that listens on it. Any thread may call.
class Lifeline {
 public:
  Lifeline(const Ticket& ticket, std::chrono::duration<double> timeout);
  Lifeline(const Lifeline&) = delete;
  Lifeline& operator=(const Lifeline&) = delete;
  ~Lifeline();

  /// On the interface that leads to the rendezvous.
  SocketAddress local_address() const { return SocketAddress::of(connection_.descriptor()); }

  /// Throws a failure that came earlier.
  void report_failure_to(OnPeerFailure on_failure);

  void send(Tag tag, std::string_view payload = {});

  /// Becomes readable when the job fails or a reply comes, until take_reply().
  int descriptor() const { return news_.get(); }
  std::optional<std::string> take_reply();

  void throw_if_failed();

  /// For a PE that has seen only a symptom: waits a little for the cause, and throws it or else `symptom`.
  [[noreturn]] void throw_cause_of(const Error& symptom);

  void abort(const Error& error);

 private:
  void listen();
  void fail_with(const Error& error, std::unique_lock<std::mutex> lock);

  std::string rendezvous_;
  FileDescriptor news_;
  std::mutex mutex_;
  std::condition_variable failed_;
  Connection connection_;
  OnPeerFailure on_failure_;
  std::optional<std::string> reply_;
  std::optional<Error> failure_;
  bool closing_ = false;
  std::thread thread_;
};

/// As poll() takes it, rounded up.
int poll_milliseconds(std::chrono::duration<double> time);

}  // namespace railyard::bootstrap
