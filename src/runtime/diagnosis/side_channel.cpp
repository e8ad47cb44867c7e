#include "runtime/diagnosis/side_channel.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <list>

#include "base/error.hpp"
#include "base/threads.hpp"

namespace railyard {
namespace {

constexpr Seconds kTimeToConnect{4};
constexpr Seconds kTimeToAnswer{15};
constexpr std::size_t kLongestQuestion = 64 << 20;
constexpr std::size_t kCallsAtOnce = 128;

pollfd awaited_on(bootstrap::Connection& connection) {
  return {connection.descriptor(), static_cast<short>(connection.flush() ? POLLIN : POLLOUT)};
}

}  // namespace

SideChannel::Call::Call(const SideChannel& channel, int pe) : channel_(&channel) {
  const Address& address = channel.addresses_.at(pe);
  for (const bootstrap::SocketAddress& socket : address.sockets) {
    if (socket.port != 0) connectors_.emplace_back(socket, address.secret);
  }
}

std::optional<std::string> SideChannel::Call::ask(Question question, std::string_view body) {
  channel_->await({this, 1}, question, body);
  if (!answer_) connection_.reset();
  has_asked_ = false;
  return std::exchange(answer_, std::nullopt);
}

void SideChannel::Call::progress(Question question, std::string_view body, Seconds waited,
                                 std::vector<pollfd>& awaited) {
  using State = bootstrap::Connector::State;
  const auto found = std::ranges::find(connectors_, State::authenticated, &bootstrap::Connector::progress);
  if (found != connectors_.end())
    connection_ =
        std::move(*found).finish({.rank = channel_->me_, .size = static_cast<int>(channel_->addresses_.size())});
  if (connection_ || waited >= kTimeToConnect) connectors_.clear();
  for (const bootstrap::Connector& connector : connectors_) {
    if (connector.poll_request().fd >= 0) awaited.push_back(connector.poll_request());
  }
  if (!connection_ || answer_) return;
  if (!std::exchange(has_asked_, true)) connection_->send(static_cast<bootstrap::Tag>(question), body);
  if (std::optional<bootstrap::Frame> frame = connection_->receive_frame(kLongestQuestion)) {
    answer_ = std::move(frame->payload);
  } else if (!connection_->closed() && waited < kTimeToAnswer) {
    awaited.push_back(awaited_on(*connection_));
  }
}

SideChannel::SideChannel(const std::string& interface) : stopped_(eventfd(0, EFD_CLOEXEC)) {
  if (!stopped_) fail(ErrorKind::system, "cannot make an eventfd: {}; raise ulimit -n", errno_text(errno));
  try {
    std::vector<bootstrap::SocketAddress> addresses = bootstrap::own_addresses(interface);
    listener_.emplace(bootstrap::listen_on(addresses.size() == 1 ? addresses[0] : bootstrap::SocketAddress{}));
    listener_->expect(own_.secret);
    addresses.resize(std::min(addresses.size(), own_.sockets.size()));
    std::ranges::transform(addresses, own_.sockets.begin(),
                           [&](const auto& address) { return address.with_port(listener_->address().port); });
  } catch (const Error& error) {
    log(LogLevel::info, fmt::format("the other PEs' deadlock reports will lack this one: {}", error.what()));
  }
}

SideChannel::~SideChannel() { stop(); }

void SideChannel::start(int me, std::vector<Address> of_each_pe, Answerer answer) {
  me_ = me;
  addresses_ = std::move(of_each_pe);
  if (addresses_.size() == 1) listener_.reset();
  if (listener_) thread_ = std::thread(&SideChannel::serve, this, std::move(answer));
}

void SideChannel::stop() {
  eventfd_write(stopped_.get(), 1);
  if (thread_.joinable()) thread_.join();
  listener_.reset();
}

std::vector<std::optional<std::string>> SideChannel::ask_each(std::span<const int> pes, Question question) const {
  std::vector<std::optional<std::string>> answers;
  while (answers.size() < pes.size()) {
    std::vector<Call> calls;
    for (const int pe : pes.subspan(answers.size(), std::min(kCallsAtOnce, pes.size() - answers.size())))
      calls.emplace_back(*this, pe);
    await(calls, question, {});
    for (Call& call : calls) answers.push_back(std::move(call.answer_));
  }
  return answers;
}

void SideChannel::await(std::span<Call> calls, Question question, std::string_view body) const {
  for (Stopwatch stopwatch;;) {
    const Seconds waited = stopwatch.elapsed();
    std::vector<pollfd> awaited{{stopped_.get(), POLLIN}};
    for (Call& call : calls) call.progress(question, body, waited, awaited);
    if (awaited.size() == 1) return;
    poll(awaited.data(), awaited.size(),
         bootstrap::poll_milliseconds((waited < kTimeToConnect ? kTimeToConnect : kTimeToAnswer) - waited));
    if (awaited[0].revents != 0) return;
  }
}

void SideChannel::serve(const Answerer& answer) {
  constexpr int kPauseAfterError = 1000;
  become_helper_thread("railyard-answer");
  std::list<bootstrap::Connection> callers;
  for (;;) {
    std::vector<pollfd> awaited{{stopped_.get(), POLLIN}, {listener_->descriptor(), POLLIN}};
    for (bootstrap::Connection& caller : callers) awaited.push_back(awaited_on(caller));
    poll(awaited.data(), awaited.size(), -1);
    if (awaited[0].revents != 0) return;
    try {
      auto polled = awaited.begin() + 2;
      for (bootstrap::Connection& caller : callers) {
        if (polled++->revents == 0) continue;
        if (const std::optional<bootstrap::Frame> frame = caller.receive_frame(kLongestQuestion))
          caller.send(frame->tag, answer(static_cast<Question>(frame->tag), frame->payload));
      }
      callers.remove_if([](const bootstrap::Connection& caller) { return caller.closed(); });
      if (auto client = listener_->progress()) callers.push_back(std::move(client->connection));
    } catch (const std::exception& error) {
      log(LogLevel::info, fmt::format("cannot answer another PE: {}", error.what()));
      callers.clear();
      poll(awaited.data(), 1, kPauseAfterError);
    }
  }
}

}  // namespace railyard
