#pragma once

#include <map>

#include "bootstrap/ticket.hpp"

namespace railyard::bootstrap {

/// Connects to a Listener of the ticket's job.
Connection call(const SocketAddress& address, const Ticket& ticket);

/// A port that lets in only those who know the job's secret. The others are sent nothing and hold nobody up.
class Listener {
 public:
  struct Caller {
    int rank;
    Connection connection;
  };

  Listener(const SocketAddress& address, std::string secret, int job_size);

  SocketAddress address() const { return SocketAddress::of(socket_.get()); }

  /// Readable when admit() has work.
  int descriptor() const { return poller_.descriptor(); }

  /// Never blocks. Call it again as long as the descriptor is readable.
  std::optional<Caller> admit();

 private:
  struct Stranger {
    FileDescriptor socket;
    std::string greeting;
  };

  void accept_stranger();
  std::optional<Caller> hear(int key);

  FileDescriptor socket_;
  std::string secret_;
  int job_size_;
  Poller poller_;
  std::map<int, Stranger> strangers_;  ///< Oldest first.
  int next_key_ = 0;
};

}  // namespace railyard::bootstrap
