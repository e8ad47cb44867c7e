#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/socket/join_info.hpp"

namespace railyard::bootstrap {

/// Called before this process ends because another PE has asked the whole job to. It must not block for long.
inline std::atomic<void (*)()> before_global_exit = nullptr;

/// A PE's connection to the root, with a thread that receives on it. It carries joins, leaves and failures, but no
/// collectives. Any thread may call it.
class ControlConnection {
 public:
  ControlConnection(const JoinInfo& info, Seconds timeout);
  ControlConnection(const ControlConnection&) = delete;
  ControlConnection& operator=(const ControlConnection&) = delete;
  ~ControlConnection();

  /// This end's address, which is on the interface that leads to the root.
  SocketAddress local_address() const { return SocketAddress::of(connection_.descriptor()); }

  /// Sets the callback for a failure of the job. Throws if the job has already failed.
  void report_failure_to(OnPeerFailure on_failure);

  void send(const Message& message);

  /// Becomes readable when the job fails or a reply comes, until take_reply().
  int descriptor() const { return event_.get(); }
  std::optional<Message> take_reply();

  void throw_if_failed();

  /// For an error that may only follow from another PE's failure, such as a broken connection. Waits briefly for the
  /// root to report the cause and throws that; otherwise aborts the job with `symptom` and throws it.
  [[noreturn]] void throw_cause_of(const Error& symptom);

  // These wait briefly for the root to tell the other PEs, since the root may be this process, which is about to end.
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
