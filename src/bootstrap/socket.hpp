#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/file_descriptor.hpp"

namespace railyard::bootstrap {

/// An IP address and a port. It travels as it lies in memory.
struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;

  /// From numbers, as in "127.0.0.1:80" or "::1:80".
  static std::optional<SocketAddress> parse(std::string_view text);
  static SocketAddress of(int socket);

  SocketAddress with_any_port() const;
};

std::string to_string(const SocketAddress& address);

FileDescriptor listen_on(const SocketAddress& address);

/// What a frame means. Each end of the protocol lists those that it handles.
enum class Tag : std::uint64_t {
  join,        ///< PE to rendezvous: a Join
  peers,       ///< back: the addresses of the PEs that it sends to
  waiting,     ///< PE to rendezvous: the number of a step that is taking long
  timed_out,   ///< PE to rendezvous: a TimedOut
  abort,       ///< PE to rendezvous: why
  failure,     ///< back, to all: an ErrorKind as one byte, then the message
  leave,       ///< between PEs, then to the rendezvous, and back once all have left
  all_gather,  ///< between PEs
  all_to_all,  ///< between PEs
  exit,        ///< PE to rendezvous, and on to the others: the status to exit with
};

struct Frame {
  Tag tag;
  std::string payload;
};

/// Frames over TCP. No call blocks, and a broken connection is closed(), not an error.
class Connection {
 public:
  explicit Connection(FileDescriptor socket);

  /// Starts to connect. `greeting` goes first, unframed.
  Connection(const SocketAddress& address, std::string greeting);

  int descriptor() const { return socket_.get(); }
  bool closed() const { return closed_; }

  void send(Tag tag, std::string_view payload = {});

  /// Sends what the socket takes, and says whether nothing is left to send.
  bool flush();

  std::optional<Frame> receive();

 private:
  std::optional<Frame> take_frame();

  FileDescriptor socket_;
  std::string outgoing_;
  std::size_t sent_ = 0;
  std::string incoming_;
  bool closed_ = false;
};

/// An epoll instance: one descriptor that is readable when any of those that it watches is. Closing one removes it.
class Poller {
 public:
  Poller();

  int descriptor() const { return epoll_.get(); }
  void watch(int descriptor, int key);
  void forget(int descriptor);

  /// The key of a readable descriptor.
  std::optional<int> next();

 private:
  FileDescriptor epoll_;
};

}  // namespace railyard::bootstrap
