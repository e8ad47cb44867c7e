#include "bootstrap/socket/socket.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/epoll.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>

#include "base/error.hpp"

namespace railyard::bootstrap {
namespace {

constexpr int kStream = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

struct OpenSockets {
  std::mutex mutex;
  std::set<int> descriptors;
};

// Never destroyed: a rendezvous may be at work while the process exits.
OpenSockets& open_sockets();

/// Replaces each socket by /dev/null instead of closing it, since its owner may still close that descriptor.
void disown_sockets_in_child() {
  const FileDescriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  for (const int descriptor : open_sockets().descriptors) dup3(nothing.get(), descriptor, O_CLOEXEC);
  open_sockets().mutex.unlock();
}

OpenSockets& open_sockets() {
  static auto* const instance = [] {
    pthread_atfork([] { open_sockets().mutex.lock(); }, [] { open_sockets().mutex.unlock(); }, disown_sockets_in_child);
    return new OpenSockets;
  }();
  return *instance;
}

void set_option(const Socket& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

/// Returns an empty Socket if the machine lacks that address family.
Socket open_socket(int family) {
  const int descriptor = socket(family, kStream, 0);
  if (descriptor < 0 && errno != EAFNOSUPPORT) {
    fail(ErrorKind::system, "cannot open a socket: {}; raise ulimit -n", errno_text(errno));
  }
  return Socket(descriptor);
}

/// Half of the timeout, in seconds, within the range that the TCP options accept.
double silence_limit(Seconds timeout) { return std::clamp(timeout.count() / 2, 1.0, 100'000.0); }

}  // namespace

int poll_milliseconds(Seconds time) {
  return static_cast<int>(std::ceil(std::clamp(time.count(), 0.0, 3600.0) * 1000));
}

Socket::Socket(int descriptor) : descriptor_(descriptor) {
  if (descriptor < 0) return;
  const std::scoped_lock lock(open_sockets().mutex);
  open_sockets().descriptors.insert(descriptor);
}

Socket& Socket::operator=(Socket other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

Socket::~Socket() {
  if (!descriptor_) return;
  const std::scoped_lock lock(open_sockets().mutex);
  open_sockets().descriptors.erase(get());
  descriptor_ = {};
}

Socket listen_on(const SocketAddress& address) {
  sockaddr_storage storage{};
  socklen_t size = address.fill(storage);
  Socket listening = open_socket(storage.ss_family);
  if (!listening && address.is_any()) {
    size = resolve("::ffff:0.0.0.0").at(0).with_port(address.port).fill(storage);
    listening = open_socket(AF_INET);
  }
  if (storage.ss_family == AF_INET6) set_option(listening, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  // The connections of an earlier job may linger on a fixed port.
  if (address.port != 0) set_option(listening, SOL_SOCKET, SO_REUSEADDR, 1);
  // Accept a connection only once it has data. A PE's hello is then there at once, so the Listener does not drop the PE
  // for being idle.
  set_option(listening, IPPROTO_TCP, TCP_DEFER_ACCEPT, 10);
  if (bind(listening.get(), reinterpret_cast<sockaddr*>(&storage), size) == 0 &&
      listen(listening.get(), kMostPes) == 0) {
    return listening;
  }
  const int code = errno;
  if (code == EADDRINUSE && address.port != 0) return {};
  fail(ErrorKind::system, "cannot listen on {}: {}; check that its interface is up, or set RAILYARD_IFACE",
       to_string(address), errno_text(code));
}

Connection::Connection(Socket socket) : socket_(std::move(socket)) { set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1); }

Connection::Connection(const SocketAddress& address) : Connection(open_socket(address.is_v4() ? AF_INET : AF_INET6)) {
  sockaddr_storage storage{};
  const socklen_t size = address.fill(storage);
  if (!socket_) {
    error_ = EAFNOSUPPORT;
  } else if (connect(socket_.get(), reinterpret_cast<sockaddr*>(&storage), size) != 0 && errno != EINPROGRESS) {
    error_ = errno;
  }
}

bool Connection::peer_unreachable() const { return error() != 0 && error() != ECONNRESET && error() != EPIPE; }

void Connection::keep_alive(Seconds timeout) {
  const int interval = std::max(1, static_cast<int>(silence_limit(timeout) / 6));
  set_option(socket_, IPPROTO_TCP, TCP_KEEPIDLE, interval);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPCNT, std::max(1, static_cast<int>(silence_limit(timeout)) / interval - 1));
  set_option(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
}

void Connection::expect_acknowledgements(Seconds timeout) {
  keep_alive(timeout);
  set_option(socket_, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(silence_limit(timeout) * 1000));
}

void Connection::send_bytes(std::string_view bytes) {
  outgoing_ += bytes;
  flush();
}

void Connection::send(Tag tag, std::string_view payload) {
  outgoing_ += frame_header(tag, payload.size());
  send_bytes(payload);
}

void Connection::send(const Message& message) {
  const Frame frame = encode(message);
  send(frame.tag, frame.payload);
}

bool Connection::flush() {
  while (sent_ < outgoing_.size() && !closed()) {
    const ssize_t sent = ::send(socket_.get(), outgoing_.data() + sent_, outgoing_.size() - sent_, MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) return false;
    if (sent < 0) error_ = errno;
    if (sent > 0) sent_ += sent;
  }
  std::string().swap(outgoing_);
  sent_ = 0;
  return true;
}

bool Connection::read_some(std::size_t most) {
  std::array<char, 16 << 10> buffer;
  const ssize_t received = recv(socket_.get(), buffer.data(), std::min(most, buffer.size()), 0);
  if (received > 0) {
    incoming_.append(buffer.data(), received);
  } else if (!closed() && (received == 0 || errno != EAGAIN)) {
    error_ = received == 0 ? 0 : errno;
  }
  return received > 0;
}

std::optional<std::string> Connection::receive_bytes(std::size_t count) {
  while (incoming_.size() < count) {
    if (!read_some(count - incoming_.size())) return std::nullopt;
  }
  return std::exchange(incoming_, {});
}

std::optional<Frame> Connection::receive_frame(std::size_t longest) {
  do {
    std::string_view rest = incoming_;
    if (std::optional<Frame> frame = take_frame(rest, longest)) {
      std::string(rest).swap(incoming_);  // also gives back the room of a large frame
      return frame;
    }
  } while (read_some(SIZE_MAX));
  return std::nullopt;
}

std::optional<Message> Connection::receive() {
  const std::optional<Frame> frame = receive_frame(kLongestMessage);
  return frame ? std::optional(decode(*frame)) : std::nullopt;
}

Poller::Poller() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) fail(ErrorKind::system, "cannot watch sockets: {}; raise ulimit -n", errno_text(errno));
}

void Poller::watch(int descriptor, int key) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = key}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) != 0) {
    fail(ErrorKind::system, "cannot watch a socket: {}; raise fs.epoll.max_user_watches", errno_text(errno));
  }
}

void Poller::forget(int descriptor) { epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr); }

std::optional<int> Poller::next() {
  epoll_event event{};
  if (epoll_wait(epoll_.get(), &event, 1, 0) != 1) return std::nullopt;
  return int{event.data.fd};
}

}  // namespace railyard::bootstrap
