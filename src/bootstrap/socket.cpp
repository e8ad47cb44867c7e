#include "bootstrap/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <array>

#include "base/bytes.hpp"

namespace railyard::bootstrap {
namespace {

struct Header {
  Tag tag;
  std::uint64_t size;
};

const sockaddr* raw(const SocketAddress& address) { return reinterpret_cast<const sockaddr*>(&address.storage); }

FileDescriptor open_socket(const SocketAddress& address) {
  FileDescriptor opened(socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!opened) fail(ErrorKind::system, "cannot open a socket: {}; raise ulimit -n", errno_text(errno));
  return opened;
}

}  // namespace

std::optional<SocketAddress> SocketAddress::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string host(text.substr(0, colon));
  const std::string port(text.substr(colon + 1));
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) return std::nullopt;
  SocketAddress address{.size = found->ai_addrlen};
  std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return address;
}

SocketAddress SocketAddress::of(int socket) {
  SocketAddress address{.size = sizeof(sockaddr_storage)};
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&address.storage), &address.size) != 0) {
    fail(ErrorKind::system, "cannot read a socket's address: {}", errno_text(errno));
  }
  return address;
}

SocketAddress SocketAddress::with_any_port() const {
  const std::string text = to_string(*this);
  return parse(text.substr(0, text.rfind(':')) + ":0").value();
}

std::string to_string(const SocketAddress& address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(raw(address), address.size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return fmt::format("{}:{}", host.data(), port.data());
}

FileDescriptor listen_on(const SocketAddress& address) {
  FileDescriptor listening = open_socket(address);
  if (bind(listening.get(), raw(address), address.size) != 0 || listen(listening.get(), SOMAXCONN) != 0) {
    const int code = errno;
    fail(ErrorKind::system, "cannot listen on {}: {}; check that its interface is up", to_string(address),
         errno_text(code));
  }
  return listening;
}

Connection::Connection(FileDescriptor socket) : socket_(std::move(socket)) {
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Connection::Connection(const SocketAddress& address, std::string greeting) : Connection(open_socket(address)) {
  if (connect(socket_.get(), raw(address), address.size) != 0 && errno != EINPROGRESS) {
    const int code = errno;
    fail(ErrorKind::system, "cannot connect to {}: {}; check that its interface is up", to_string(address),
         errno_text(code));
  }
  outgoing_ = std::move(greeting);
  flush();
}

void Connection::send(Tag tag, std::string_view payload) {
  outgoing_ += to_bytes(Header{tag, payload.size()});
  outgoing_ += payload;
  flush();
}

bool Connection::flush() {
  while (sent_ < outgoing_.size() && !closed_) {
    const ssize_t sent = ::send(socket_.get(), outgoing_.data() + sent_, outgoing_.size() - sent_, MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) return false;
    closed_ = sent < 0;
    if (sent > 0) sent_ += sent;
  }
  outgoing_.clear();
  sent_ = 0;
  return true;
}

std::optional<Frame> Connection::receive() {
  std::array<char, 16 << 10> buffer;
  for (;;) {
    if (std::optional<Frame> frame = take_frame()) return frame;
    const ssize_t received = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (received <= 0) {
      closed_ |= received == 0 || errno != EAGAIN;
      return std::nullopt;
    }
    incoming_.append(buffer.data(), received);
  }
}

std::optional<Frame> Connection::take_frame() {
  if (incoming_.size() < sizeof(Header)) return std::nullopt;
  const auto header = from_bytes<Header>(std::string_view(incoming_).substr(0, sizeof(Header)));
  if (incoming_.size() - sizeof(Header) < header.size) return std::nullopt;
  Frame frame{header.tag, incoming_.substr(sizeof(Header), header.size)};
  incoming_.erase(0, sizeof(Header) + header.size);
  return frame;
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
