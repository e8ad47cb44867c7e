#include <poll.h>

#include <array>

#include "base/bytes.hpp"
#include "bootstrap/backends.hpp"
#include "bootstrap/exchange.hpp"
#include "bootstrap/lifeline.hpp"
#include "bootstrap/listener.hpp"

namespace railyard::bootstrap {
namespace {

using Clock = std::chrono::steady_clock;

constexpr pollfd kNothing{-1};

class SocketBootstrap : public Bootstrap {
 public:
  SocketBootstrap(const Ticket& ticket, Seconds timeout, OnPeerFailure on_failure)
      : ticket_(ticket), timeout_(timeout), lifeline_(ticket, timeout), senders_(round_count(ticket.size)) {
    Listener listener(lifeline_.local_address().with_any_port(), ticket.secret, ticket.size);
    for (const auto& peer :
         vector_from_bytes<SocketAddress>(ask(Tag::join, to_bytes(Join{.listener = listener.address()})))) {
      receivers_.push_back(call(peer, ticket));
    }
    for (Connection& receiver : receivers_) {
      while (!receiver.flush()) wait({receiver.descriptor(), POLLOUT});
    }
    admit_senders(listener);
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

  void abort(std::string_view reason) noexcept override {
    lifeline_.abort(Error(ErrorKind::remote, std::string(reason)));
  }

  void exit_job(int status) override { lifeline_.send(Tag::exit, to_bytes(status)); }

  void leave() override {
    bootstrap::all_gather(rank(), size(), {}, begin_step(Tag::leave));
    ask(Tag::leave, {});
  }

 private:
  void admit_senders(Listener& listener) {
    for (std::size_t missing = senders_.size(); missing != 0;) {
      wait({listener.descriptor(), POLLIN});
      std::optional<Listener::Caller> caller = listener.admit();
      for (int round = 0; caller && round < static_cast<int>(senders_.size()); ++round) {
        if (senders_[round] || caller->rank != sender_in(round, ticket_.rank, ticket_.size)) continue;
        senders_[round] = std::move(caller->connection);
        --missing;
        break;
      }
    }
  }

  std::string ask(Tag tag, std::string_view payload) {
    lifeline_.send(tag, payload);
    for (;;) {
      if (std::optional<std::string> reply = lifeline_.take_reply()) return std::move(*reply);
      wait(kNothing);
    }
  }

  Swap begin_step(Tag tag) {
    lifeline_.throw_if_failed();
    ++step_;
    step_began_ = Clock::now();
    said_waiting_ = false;
    return [this, tag](int round, const std::string& message) { return trade(tag, round, message); };
  }

  std::string trade(Tag tag, int round, const std::string& message) {
    Connection& receiver = receivers_[round];
    Connection& sender = *senders_[round];
    receiver.send(tag, message);
    std::optional<Frame> frame;
    for (;;) {
      const bool sent = receiver.flush();
      if (!frame) frame = sender.receive();
      if (receiver.closed()) lose(receiver_in(round, rank(), size()));
      if (frame && sent) break;
      if (!frame && sender.closed()) lose(sender_in(round, rank(), size()));
      wait(sent ? kNothing : pollfd{receiver.descriptor(), POLLOUT},
           frame ? kNothing : pollfd{sender.descriptor(), POLLIN});
    }
    if (frame->tag != tag) {
      lifeline_.abort(out_of_step(rank(), tag, sender_in(round, rank(), size()), frame->tag));
      lifeline_.throw_if_failed();
    }
    return std::move(frame->payload);
  }

  /// That PE may only have given up because of another.
  [[noreturn]] void lose(int peer) {
    lifeline_.throw_cause_of(Error(ErrorKind::remote, fmt::format("the connection to PE {} broke", peer)));
  }

  /// Sleeps until a descriptor is ready or the rendezvous has news. A PE that waits long says so, which lets the
  /// rendezvous name those who are missing when the time is up.
  void wait(pollfd first, pollfd second = kNothing) {
    lifeline_.throw_if_failed();
    const Seconds waited = Clock::now() - step_began_;
    const Seconds patience = std::min(timeout_ / 4, Seconds(1));
    if (waited >= patience && !std::exchange(said_waiting_, true)) lifeline_.send(Tag::waiting, to_bytes(step_));
    if (waited >= timeout_) {
      lifeline_.send(Tag::timed_out, to_bytes(TimedOut{step_, timeout_.count()}));
      lifeline_.throw_cause_of(
          Error(ErrorKind::timeout,
                fmt::format("neither the other PEs nor the launcher answered in {} s", timeout_.count())));
    }
    std::array descriptors{first, second, pollfd{lifeline_.descriptor(), POLLIN}};
    poll(descriptors.data(), descriptors.size(), poll_milliseconds((said_waiting_ ? timeout_ : patience) - waited));
  }

  Ticket ticket_;
  Seconds timeout_;
  Lifeline lifeline_;
  std::vector<Connection> receivers_;  ///< By round, as are the senders.
  std::vector<std::optional<Connection>> senders_;
  std::uint64_t step_ = 0;
  Clock::time_point step_began_ = Clock::now();
  bool said_waiting_ = false;
};

}  // namespace

std::unique_ptr<Bootstrap> join_over_sockets(const Ticket& ticket, Seconds timeout, OnPeerFailure on_failure) {
  return std::make_unique<SocketBootstrap>(ticket, timeout, std::move(on_failure));
}

}  // namespace railyard::bootstrap
