#include <algorithm>

#include "base/error.hpp"
#include "bootstrap/backends.hpp"
#include "bootstrap/socket/call.hpp"
#include "bootstrap/socket/control_connection.hpp"
#include "bootstrap/socket/exchange.hpp"
#include "bootstrap/socket/hosting.hpp"
#include "bootstrap/socket/listener.hpp"

namespace railyard::bootstrap {
namespace {

constexpr pollfd kNothing{-1};
constexpr Seconds kWaitForVerdict{3};

class SocketBootstrap : public Bootstrap {
 public:
  SocketBootstrap(const Ticket& ticket, const Settings& settings, OnPeerFailure on_failure)
      : ticket_(ticket),
        timeout_(settings.timeout),
        lifeline_(ticket, timeout_),
        receivers_(round_count(ticket.size)),
        senders_(round_count(ticket.size)) {
    try {
      Listener listener(listen_on(address_for_peers(settings.iface)));
      listener.expect(ticket.secret);
      Join join{timeout_.count(), this_process(), listener.address()};
      store_text(join.host, host_name());
      meet(ask<Peers>(join), listener);
    } catch (const Error& error) {
      lifeline_.abort(error);
      if (error.kind() != ErrorKind::timeout) await_latecomers(ticket.secret);
      throw;
    }
    lifeline_.report_failure_to(std::move(on_failure));
  }

  int rank() const override { return ticket_.rank; }
  int size() const override { return ticket_.size; }
  int host_group() const override { return ticket_.host_group; }

  std::vector<std::string> all_gather(std::string_view mine) override {
    return bootstrap::all_gather(rank(), size(), std::string(mine), begin_step(Tag::all_gather));
  }

  std::vector<std::string> all_to_all(std::vector<std::string> outgoing) override {
    check_piece_count(outgoing.size(), size());
    return bootstrap::all_to_all(rank(), std::move(outgoing), begin_step(Tag::all_to_all));
  }

  void abort(std::string_view reason) noexcept override try {
    lifeline_.abort(Error(ErrorKind::remote, std::string(reason)));
  } catch (const std::exception& error) {
    log(LogLevel::warning, fmt::format("cannot tell the other PEs why this one fails: {}", error.what()));
  }

  void exit_job(int status) override { lifeline_.exit_job(status); }

  void leave() override {
    bootstrap::all_gather(rank(), size(), {}, begin_step(Tag::leave));
    ask<Leave>(Leave{});
  }

 private:
  SocketAddress address_for_peers(const std::string& interface) const {
    if (ticket_.one_machine) return SocketAddress::loopback();
    if (!interface.empty()) return choose_address(interface_addresses(), interface);
    const SocketAddress local = lifeline_.local_address();
    return local.is_loopback() ? SocketAddress{} : local.with_port(0);
  }

  /// Calls the receivers while it lets the senders in, since each side waits for the other's answer.
  void meet(const Peers& peers, Listener& listener) {
    begin_step(Tag::join);
    std::vector<Call> calls;
    calls.reserve(peers.listeners.size());
    for (const SocketAddress& address : peers.listeners) calls.emplace_back(address, ticket_.secret);
    const auto all_there = [](const auto& connections) {
      return std::ranges::all_of(connections, [](const auto& each) { return each.has_value(); });
    };
    for (;;) {
      std::vector<pollfd> awaited{{listener.descriptor(), POLLIN}};
      std::optional<Listener::Caller> caller = listener.admit();
      for (int round = 0; round < round_count(size()); ++round) {
        if (!receivers_[round]) awaited.push_back(advance(calls.at(round), round));
        if (caller && !senders_[round] && caller->claim.rank == sender_in(round, rank(), size())) {
          senders_[round] = std::move(std::exchange(caller, std::nullopt)->connection);
          senders_[round]->keep_alive(timeout_);
        }
      }
      if (all_there(receivers_) && all_there(senders_)) return;
      wait(std::move(awaited));
    }
  }

  pollfd advance(Call& call, int round) {
    const Call::State state = call.advance();
    if (state == Call::State::answered) {
      receivers_[round] = std::move(call).enter(ticket_);
      return kNothing;
    }
    if (state == Call::State::ringing && !overdue_) return call.awaited();
    lifeline_.throw_cause_of(
        Error(ErrorKind::system,
              fmt::format("PE {} on {} cannot reach PE {} ({}: {}); check the firewall, or set RAILYARD_IFACE to an "
                          "interface that all machines reach",
                          rank(), host_name(), receiver_in(round, rank(), size()), to_string(call.address()),
                          call.trouble())));
  }

  template <class Reply>
  Reply ask(const Message& question) {
    lifeline_.send(question);
    for (;;) {
      if (std::optional<Message> reply = lifeline_.take_reply()) {
        if (auto* const expected = std::get_if<Reply>(&*reply)) return std::move(*expected);
        fail(ErrorKind::remote, "{} answered out of turn; give all PEs one build of Railyard", ticket_.host_title);
      }
      wait({});
    }
  }

  Swap begin_step(Tag tag) {
    lifeline_.throw_if_failed();
    ++step_;
    step_began_ = Clock::now();
    said_waiting_ = overdue_ = false;
    return [this, tag](int round, const std::string& message) { return trade(tag, round, message); };
  }

  std::string trade(Tag tag, int round, const std::string& message) {
    Connection& receiver = *receivers_[round];
    Connection& sender = *senders_[round];
    receiver.send(tag, message);
    std::optional<Frame> frame;
    for (;;) {
      const bool sent = receiver.flush();
      if (!frame) frame = sender.receive_frame(SIZE_MAX);
      if (receiver.closed()) lose(receiver_in(round, rank(), size()));
      if (frame && sent) break;
      if (!frame && sender.closed()) lose(sender_in(round, rank(), size()));
      wait({sent ? kNothing : pollfd{receiver.descriptor(), POLLOUT},
            frame ? kNothing : pollfd{sender.descriptor(), POLLIN}});
    }
    if (frame->tag != tag) {
      lifeline_.abort(out_of_step(rank(), tag, sender_in(round, rank(), size()), frame->tag));
      lifeline_.throw_if_failed();
    }
    return std::move(frame->payload);
  }

  /// That PE may only have given up because of another.
  [[noreturn]] void lose(int peer) {
    lifeline_.throw_cause_of(
        Error(ErrorKind::remote, fmt::format("the connection to PE {} broke; check the network between them", peer)));
  }

  /// Sleeps until a descriptor is ready or the rendezvous has news. A PE that waits long says so, which lets the
  /// rendezvous name those who are late. That is an error until all have joined, and a warning from then on.
  void wait(std::vector<pollfd> descriptors) {
    lifeline_.throw_if_failed();
    const Seconds waited = Clock::now() - step_began_;
    const Seconds patience = std::min(timeout_ / 4, Seconds(1));
    if (waited >= patience && !std::exchange(said_waiting_, true)) lifeline_.send(Waiting{step_});
    if (waited >= timeout_ && !std::exchange(overdue_, true)) return lifeline_.send(Overdue{step_, timeout_.count()});
    const Seconds last_moment = timeout_ + kWaitForVerdict;
    if (step_ == 0 && waited >= last_moment) {
      fail(ErrorKind::timeout, "{} has not answered in {} s; look for what holds it up, or raise RAILYARD_TIMEOUT",
           ticket_.host_title, timeout_.count());
    }
    const Seconds next = !said_waiting_ ? patience : !overdue_ ? timeout_ : step_ == 0 ? last_moment : Seconds::max();
    descriptors.push_back({lifeline_.descriptor(), POLLIN});
    poll(descriptors.data(), descriptors.size(), poll_milliseconds(next - waited));
  }

  Ticket ticket_;
  Seconds timeout_;
  Lifeline lifeline_;
  std::vector<std::optional<Connection>> receivers_;  ///< By round, as are the senders.
  std::vector<std::optional<Connection>> senders_;
  std::uint64_t step_ = 0;
  Clock::time_point step_began_ = Clock::now();
  bool said_waiting_ = false;
  bool overdue_ = false;
};

}  // namespace

std::unique_ptr<Bootstrap> join_over_sockets(const Ticket& ticket, const Settings& settings, OnPeerFailure on_failure) {
  return std::make_unique<SocketBootstrap>(ticket, settings, std::move(on_failure));
}

}  // namespace railyard::bootstrap
