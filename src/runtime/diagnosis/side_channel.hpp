#pragma once

#include <functional>
#include <thread>

#include "base/stopwatch.hpp"
#include "bootstrap/socket/connector.hpp"
#include "bootstrap/socket/listener.hpp"

namespace railyard {

/// Questions from any PE to any other, whatever the program's threads, the proxy and the bootstrap are doing. Each PE
/// listens, and PEs connect only to ask. The bootstrap's handshake keeps out those that lack a PE's secret.
class SideChannel {
 public:
  enum class Question : std::uint8_t {
    may_report,
    has_reported,
    has_not_reported,
    waits,
    counters,
    time,
    append_to_trace,
    write_trace
  };

  using Answerer = std::function<std::string(Question, std::string_view body)>;

  /// What each other PE needs. Any bytes are a valid value.
  struct Address {
    bootstrap::Secret secret;
    std::array<bootstrap::SocketAddress, 4> sockets;  ///< Those with a port.
  };

  /// A connection to one PE, for one question at a time.
  class Call {
   public:
    Call(const SideChannel& channel, int pe);

    /// Empty if the PE does not answer, and from then on.
    std::optional<std::string> ask(Question question, std::string_view body = {});

   private:
    friend class SideChannel;

    /// Adds what it waits for, which is nothing once it has an answer or has failed.
    void progress(Question question, std::string_view body, Seconds waited, std::vector<pollfd>& awaited);

    const SideChannel* channel_;
    std::vector<bootstrap::Connector> connectors_;
    std::optional<bootstrap::Connection> connection_;
    bool has_asked_ = false;
    std::optional<std::string> answer_;
  };

  /// An empty `interface` means all. If it cannot listen, this PE will just give no answers.
  explicit SideChannel(const std::string& interface);
  SideChannel(const SideChannel&) = delete;
  SideChannel& operator=(const SideChannel&) = delete;
  ~SideChannel();

  const Address& address() const { return own_; }

  /// `answer` is called on a thread of the channel's.
  void start(int me, std::vector<Address> of_each_pe, Answerer answer);

  /// Also ends the questions that are under way.
  void stop();

  /// Readable once it has been stopped.
  int stop_descriptor() const { return stopped_.get(); }

  std::vector<std::optional<std::string>> ask_each(std::span<const int> pes, Question question) const;

 private:
  void await(std::span<Call> calls, Question question, std::string_view body) const;
  void serve(const Answerer& answer);

  int me_ = 0;
  Address own_{bootstrap::random_token()};
  std::vector<Address> addresses_;
  std::optional<bootstrap::Listener> listener_;
  FileDescriptor stopped_;
  std::thread thread_;
};

}  // namespace railyard
