#include "wire.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "fabric.hpp"

namespace nic_sim {
namespace {

sockaddr_un address_of(int process) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = folder() / std::to_string(process);
  if (path.size() >= sizeof address.sun_path) reject("the path of the temporary folder is too long for a socket");
  path.copy(address.sun_path, path.size());
  return address;
}

int stream_socket() {
  const int made = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (made < 0) reject("cannot make a socket; raise ulimit -n");
  return made;
}

}  // namespace

Wire::Wire() : listener_(stream_socket()), wakeup_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  const sockaddr_un address = address_of(getpid());
  unlink(address.sun_path);
  if (wakeup_ < 0 || bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener_, SOMAXCONN) != 0) {
    reject(std::string("cannot listen at ") + address.sun_path);
  }
}

void Wire::send(int process, Message message) {
  const auto [entry, is_new] = outgoing_.try_emplace(process);
  Stream& stream = entry->second;
  if (is_new) {
    const sockaddr_un address = address_of(process);
    stream.socket = stream_socket();
    if (connect(stream.socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      close(std::exchange(stream.socket, -1));
    }
  }
  if (stream.socket < 0) return;
  message.header.payload_bytes = message.payload.size();
  stream.buffer.append(reinterpret_cast<const char*>(&message.header), sizeof message.header).append(message.payload);
}

void Wire::wake() const { eventfd_write(wakeup_, 1); }

void Wire::write_some(Stream& stream) {
  const ssize_t sent =
      ::send(stream.socket, stream.buffer.data() + stream.sent, stream.buffer.size() - stream.sent, MSG_NOSIGNAL);
  if (sent < 0 && errno == EAGAIN) return;
  if (sent < 0) close(std::exchange(stream.socket, -1));
  stream.sent = sent < 0 ? stream.buffer.size() : stream.sent + sent;
  if (2 * stream.sent >= stream.buffer.size()) stream.buffer.erase(0, std::exchange(stream.sent, 0));
}

void Wire::wait(std::unique_lock<std::mutex>& lock, Clock::duration longest) {
  std::vector<pollfd> watched{{wakeup_, POLLIN, 0}, {listener_, POLLIN, 0}};
  for (const Stream& stream : incoming_) watched.push_back({stream.socket, POLLIN, 0});
  for (auto& [process, stream] : outgoing_) {
    if (!stream.buffer.empty()) write_some(stream);
    if (!stream.buffer.empty()) watched.push_back({stream.socket, POLLOUT, 0});
  }
  const timespec limit{0, std::chrono::nanoseconds(longest).count()};
  lock.unlock();
  ppoll(watched.data(), watched.size(), &limit, nullptr);
  lock.lock();

  eventfd_t count = 0;
  if (watched[0].revents != 0) eventfd_read(wakeup_, &count);
  auto result = watched.begin() + 2;
  for (Stream& stream : incoming_) stream.is_readable = result++->revents != 0;
  if (watched[1].revents == 0) return;
  const int accepted = accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted < 0) reject("cannot accept a connection; raise ulimit -n");
  incoming_.push_back({.socket = accepted, .is_readable = true});
}

void Wire::receive(const std::function<void(Message)>& deliver) {
  for (Stream& stream : incoming_) {
    if (!stream.is_readable) continue;
    std::array<char, 256 << 10> block;
    const ssize_t got = read(stream.socket, block.data(), block.size());
    if (got == 0 || (got < 0 && errno != EAGAIN)) close(std::exchange(stream.socket, -1));
    if (got > 0) stream.buffer.append(block.data(), got);
    std::string_view rest = stream.buffer;
    while (rest.size() >= sizeof(Message::Header)) {
      const auto header = load_le<Message::Header>(reinterpret_cast<const std::byte*>(rest.data()));
      if (rest.size() < sizeof header + header.payload_bytes) break;
      deliver({header, std::string(rest.substr(sizeof header, header.payload_bytes))});
      rest.remove_prefix(sizeof header + header.payload_bytes);
    }
    stream.buffer.erase(0, stream.buffer.size() - rest.size());
  }
  incoming_.remove_if([](const Stream& stream) { return stream.socket < 0; });
}

}  // namespace nic_sim
