#pragma once

// How `railyard status` reaches a running job. Each PE listens on an abstract Unix socket, which leaves no file behind,
// and both ends check that the other is the same user's. The PE reads nothing: to connect is to ask.

#include <sys/types.h>

#include <functional>

#include "bootstrap/socket/socket.hpp"

namespace railyard::bootstrap {

class OperatorSocket {
 public:
  /// If it cannot listen, its descriptor is -1.
  explicit OperatorSocket(std::uint64_t job);

  int descriptor() const { return socket_.get(); }

  /// Call when the descriptor is readable. False if no connection could be taken.
  bool answer(const std::function<std::string()>& status);

 private:
  Socket socket_;
};

/// Asks the job that has `process` as a PE, or as an ancestor of PEs.
std::string ask_for_status(pid_t process);

}  // namespace railyard::bootstrap
