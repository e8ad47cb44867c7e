#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/socket/join_info.hpp"

namespace railyard::bootstrap {

/// A PE's connection to the rendezvous, with the thread that listens on it. Any thread may call.
class ControlConnection {
 public:
  ControlConnection(const JoinInfo& info, Seconds timeout);
  ControlConnection(const ControlConnection&) = delete;
  ControlConnection& operator=(const ControlConnection&) = delete;
  ~ControlConnection();

  /// On the interface that leads to the rendezvous.
  SocketAddress local_address() const { return SocketAddress::of(connection_.descriptor()); }

  /// Throws a failure that came earlier.
  void report_failure_to(OnPeerFailure on_failure);

  void send(const Message& message);

  /// Becomes readable when the job fails or a reply comes, until take_reply().
  int descriptor() const { return event_.get(); }
  std::optional<Message> take_reply();

  void throw_if_failed();

  /// For a PE that has seen only a symptom: waits a little for the cause, and throws it or else `symptom`.
  [[noreturn]] void throw_cause_of(const Error& symptom);

  // These wait a little for the rendezvous to pass the news on, since it may end with this process.
  void abort(const Error& error);
  void exit_job(int status);

 private:
  void run();
  void receive_until_end(std::unique_lock<std::mutex>& lock);
  void await_end(std::unique_lock<std::mutex>& lock);
  void fail_with(const Error& error, std::unique_lock<std::mutex>& lock);

  std::string root_title_;
  FileDescriptor event_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Connection connection_;
  OnPeerFailure on_failure_;
  std::optional<Message> reply_;
  std::optional<Error> failure_;
  bool closing_ = false;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace railyard::bootstrap
