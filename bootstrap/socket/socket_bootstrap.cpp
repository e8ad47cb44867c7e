#include <algorithm>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "bootstrap/backends.hpp"
#include "bootstrap/socket/connector.hpp"
#include "bootstrap/socket/control_connection.hpp"
#include "bootstrap/socket/exchange.hpp"
#include "bootstrap/socket/listener.hpp"
#include "bootstrap/socket/root_server.hpp"

namespace railyard::bootstrap {
namespace {

constexpr pollfd kNothing{-1};
constexpr Seconds kWaitForRootReply{3};

class SocketBootstrap : public Bootstrap {
 public:
  SocketBootstrap(const JoinInfo& info, const Settings& settings, OnPeerFailure on_failure)
      : info_(info),
        timeout_(settings.timeout),
        control_(info, timeout_),
        receivers_(round_count(info.size)),
        senders_(round_count(info.size)) {
    try {
      Listener listener(listen_on(address_for_peers(settings.iface)));
      listener.expect(info.secret);
      Join join{timeout_.count(), this_process(), listener.address()};
      store_text(join.host, host_name());
      connect_peers(request<Peers>(join), listener);
    } catch (const Error& error) {
      control_.abort(error);
      if (error.kind() != ErrorKind::timeout) await_late_pes(info.secret);
      throw;
    }
    control_.report_failure_to(std::move(on_failure));
  }

  int rank() const override { return info_.rank; }
  int size() const override { return info_.size; }
  int host_group() const override { return info_.host_group; }

  std::vector<std::string> all_gather(std::string_view mine) override {
    return bootstrap::all_gather(rank(), size(), std::string(mine), begin_step(Tag::all_gather));
  }

  std::vector<std::string> all_to_all(std::vector<std::string> outgoing) override {
    check_piece_count(outgoing.size(), size());
    return bootstrap::all_to_all(rank(), std::move(outgoing), begin_step(Tag::all_to_all));
  }

  void abort(std::string_view reason) noexcept override try {
    control_.abort(Error(ErrorKind::remote, std::string(reason)));
  } catch (const std::exception& error) {
    log(LogLevel::warning, fmt::format("cannot tell the other PEs why this one fails: {}", error.what()));
  }

  void exit_job(int status) override { control_.exit_job(status); }

  void leave() override {
    bootstrap::all_gather(rank(), size(), {}, begin_step(Tag::leave));
    request<Leave>(Leave{});
  }

 private:
  SocketAddress address_for_peers(const std::string& interface) const {
    if (info_.one_machine) return SocketAddress::loopback();
    if (!interface.empty()) return choose_address(interface_addresses(), interface);
    const SocketAddress local = control_.local_address();
    return local.is_loopback() ? SocketAddress{} : local.with_port(0);
  }

  /// Connects to this PE's receivers and accepts its senders in one loop. Doing one after the other would deadlock,
  /// since each handshake needs both sides.
  void connect_peers(const Peers& peers, Listener& listener) {
    begin_step(Tag::join);
    std::vector<Connector> connectors;
    connectors.reserve(peers.listeners.size());
    for (const SocketAddress& address : peers.listeners) connectors.emplace_back(address, info_.secret);
    const auto all_connected = [](const auto& connections) {
      return std::ranges::all_of(connections, [](const auto& each) { return each.has_value(); });
    };
    for (;;) {
      std::vector<pollfd> awaited{{listener.descriptor(), POLLIN}};
      std::optional<Listener::Client> client = listener.progress();
      for (int round = 0; round < round_count(size()); ++round) {
        if (!receivers_[round]) awaited.push_back(progress_connector(connectors.at(round), round));
        if (client && !senders_[round] && client->identity.rank == sender_in(round, rank(), size())) {
          senders_[round] = std::move(std::exchange(client, std::nullopt)->connection);
          senders_[round]->keep_alive(timeout_);
        }
      }
      if (all_connected(receivers_) && all_connected(senders_)) return;
      wait(std::move(awaited));
    }
  }

  pollfd progress_connector(Connector& connector, int round) {
    const Connector::State state = connector.progress();
    if (state == Connector::State::authenticated) {
      receivers_[round] = std::move(connector).finish(info_);
      return kNothing;
    }
    if (state == Connector::State::connecting && !overdue_) return connector.poll_request();
    control_.throw_cause_of(
        Error(ErrorKind::system,
              fmt::format("PE {} on {} cannot reach PE {} ({}: {}); check the firewall, or set RAILYARD_IFACE to an "
                          "interface that all machines reach",
                          rank(), host_name(), receiver_in(round, rank(), size()), to_string(connector.address()),
                          connector.failure_reason())));
  }

  template <class Reply>
  Reply request(const Message& message) {
    control_.send(message);
    for (;;) {
      if (std::optional<Message> reply = control_.take_reply()) {
        if (auto* const expected = std::get_if<Reply>(&*reply)) return std::move(*expected);
        fail(ErrorKind::remote, "{} answered out of turn; give all PEs one build of Railyard", info_.root_title);
      }
      wait({});
    }
  }

  SendRecv begin_step(Tag tag) {
    control_.throw_if_failed();
    ++step_;
    step_began_ = Clock::now();
    reported_waiting_ = overdue_ = false;
    return [this, tag](int round, const std::string& message) { return send_recv(tag, round, message); };
  }

  std::string send_recv(Tag tag, int round, const std::string& message) {
    Connection& receiver = *receivers_[round];
    Connection& sender = *senders_[round];
    receiver.send(tag, message);
    std::optional<Frame> frame;
    for (;;) {
      const bool sent = receiver.flush();
      if (!frame) frame = sender.receive_frame(SIZE_MAX);
      if (receiver.closed()) fail_on_disconnect(receiver_in(round, rank(), size()));
      if (frame && sent) break;
      if (!frame && sender.closed()) fail_on_disconnect(sender_in(round, rank(), size()));
      wait({sent ? kNothing : pollfd{receiver.descriptor(), POLLOUT},
            frame ? kNothing : pollfd{sender.descriptor(), POLLIN}});
    }
    if (frame->tag != tag) {
      control_.abort(collective_mismatch(rank(), tag, sender_in(round, rank(), size()), frame->tag));
      control_.throw_if_failed();
    }
    return std::move(frame->payload);
  }

  /// The peer may have closed only because a third PE failed, so prefer the cause that the root reports.
  [[noreturn]] void fail_on_disconnect(int peer) {
    control_.throw_cause_of(
        Error(ErrorKind::remote, fmt::format("the connection to PE {} broke; check the network between them", peer)));
  }

  /// Sleeps until a descriptor is ready or the root has sent something. A PE that has waited long tells the root, which
  /// can then name the PEs that are late. Being late is an error until all have joined, and a warning afterwards.
  void wait(std::vector<pollfd> descriptors) {
    control_.throw_if_failed();
    if (step_ == 0) InterruptCheck::check_now();  // a signal ends the poll below
    const Seconds waited = Clock::now() - step_began_;
    const Seconds report_after = std::min(timeout_ / 4, Seconds(1));
    if (waited >= report_after && !std::exchange(reported_waiting_, true)) control_.send(Waiting{step_});
    if (waited >= timeout_ && !std::exchange(overdue_, true)) return control_.send(Overdue{step_, timeout_.count()});
    const Seconds deadline = timeout_ + kWaitForRootReply;
    if (step_ == 0 && waited >= deadline) {
      fail(ErrorKind::timeout, "{} has not answered in {} s; look for what holds it up, or raise RAILYARD_TIMEOUT",
           info_.root_title, timeout_.count());
    }
    const Seconds next = !reported_waiting_ ? report_after
                         : !overdue_        ? timeout_
                         : step_ == 0       ? deadline
                                            : Seconds::max();
    descriptors.push_back({control_.descriptor(), POLLIN});
    poll(descriptors.data(), descriptors.size(), poll_milliseconds(next - waited));
  }

  JoinInfo info_;
  Seconds timeout_;
  ControlConnection control_;
  std::vector<std::optional<Connection>> receivers_;  ///< By round, as are the senders.
  std::vector<std::optional<Connection>> senders_;
  std::uint64_t step_ = 0;
  Clock::time_point step_began_ = Clock::now();
  bool reported_waiting_ = false;
  bool overdue_ = false;
};

}  // namespace

std::unique_ptr<Bootstrap> join_over_sockets(const JoinInfo& info, const Settings& settings, OnPeerFailure on_failure) {
  return std::make_unique<SocketBootstrap>(info, settings, std::move(on_failure));
}

}  // namespace railyard::bootstrap
