#pragma once

#include <chrono>

#include "base/file_descriptor.hpp"
#include "bootstrap/socket/wire.hpp"

namespace railyard::bootstrap {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// A timeout for poll(), rounded up.
int poll_milliseconds(Seconds time);

/// A socket that is closed in forked children, so that its peer learns at once when this process dies.
class Socket {
 public:
  Socket() = default;
  explicit Socket(int descriptor);
  Socket(Socket&& other) noexcept = default;
  Socket& operator=(Socket other) noexcept;
  ~Socket();

  int get() const { return descriptor_.get(); }
  explicit operator bool() const { return static_cast<bool>(descriptor_); }

 private:
  FileDescriptor descriptor_;
};

/// Returns an empty Socket if the port is taken.
Socket listen_on(const SocketAddress& address);

/// A TCP connection that carries raw bytes or frames. No call blocks. A broken connection sets closed() and does not
/// throw.
class Connection {
 public:
  explicit Connection(Socket socket);

  /// Starts to connect.
  explicit Connection(const SocketAddress& address);

  int descriptor() const { return socket_.get(); }
  bool closed() const { return error_.has_value(); }

  /// The errno that closed it, or 0 if the far end did.
  int error() const { return error_.value_or(0); }

  /// Whether it closed with an error other than a reset by the peer, as when a machine has lost its power or its link.
  bool peer_unreachable() const;

  /// Turns on TCP keepalive, which closes an idle connection once the peer's machine has not answered for half of
  /// `timeout`. The peer's kernel answers, however busy its process is.
  void keep_alive(Seconds timeout);

  /// As keep_alive(), and also closes the connection if sent data stays unacknowledged for that long. Only for a
  /// connection whose peer always reads.
  void expect_acknowledgements(Seconds timeout);

  void send_bytes(std::string_view bytes);
  void send(Tag tag, std::string_view payload);
  void send(const Message& message);

  /// Sends what the socket takes, and says whether nothing is left to send.
  bool flush();

  /// Returns `count` bytes once all have arrived. Never reads past them.
  std::optional<std::string> receive_bytes(std::size_t count);

  // These throw if the far end breaks the protocol.
  std::optional<Frame> receive_frame(std::size_t longest);
  std::optional<Message> receive();

 private:
  bool read_some(std::size_t most);

  Socket socket_;
  std::string outgoing_;
  std::size_t sent_ = 0;
  std::string incoming_;
  std::optional<int> error_;
};

/// An epoll instance: one descriptor that is readable when any of those that it watches is.
class Poller {
 public:
  Poller();

  int descriptor() const { return epoll_.get(); }
  void watch(int descriptor, int key);
  void forget(int descriptor);

  /// The key of a readable descriptor. Those that stay readable take turns.
  std::optional<int> next();

 private:
  FileDescriptor epoll_;
};

}  // namespace railyard::bootstrap
