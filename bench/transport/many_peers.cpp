#include "transport/many_peers.hpp"

#include <sys/epoll.h>
#include <sys/resource.h>

#include <span>

#include "base/error.hpp"

namespace railyard::bench {

ManyPeers::ManyPeers(int count, const UdpOutOfBand::Address& pe_zero) : readable_(epoll_create1(EPOLL_CLOEXEC)) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  for (int pe = 0; pe <= count; ++pe) {
    UdpOutOfBand& channel = *channels_.emplace_back(std::make_unique<UdpOutOfBand>(pe, "lo"));
    channel.set_addresses({pe_zero});
    epoll_event event{EPOLLIN, {.fd = pe}};
    if (epoll_ctl(readable_.get(), EPOLL_CTL_ADD, channel.descriptor(), &event) != 0) {
      fail(ErrorKind::system, "cannot watch {} sockets: {}", count, errno_text(errno));
    }
  }
}

std::vector<UdpOutOfBand::Address> ManyPeers::addresses() const {
  std::vector<UdpOutOfBand::Address> all;
  all.reserve(channels_.size());
  for (const auto& channel : channels_) all.push_back(channel->address());
  return all;
}

void ManyPeers::send(int pe, std::string message) {
  channels_[pe]->send(0, std::move(message));
  busy_.insert(pe);
}

bool ManyPeers::progress(const Deliver& deliver) {
  std::array<epoll_event, 256> events{};
  const int count = epoll_wait(readable_.get(), events.data(), events.size(), 0);
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) busy_.insert(int{event.data.fd});
  bool has_received = false;
  for (const int pe : std::exchange(busy_, {})) {
    has_received |= channels_[pe]->progress([&](int /*from*/, std::string_view message) { deliver(pe, message); });
    if (awaits_ack(pe)) busy_.insert(pe);
  }
  return has_received;
}

}  // namespace railyard::bench
