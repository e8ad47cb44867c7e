#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <mutex>

#include "rings.hpp"

namespace nic_sim {

using Clock = std::chrono::steady_clock;

/// A whole request, or the response to all requests up to a sequence number.
struct Message {
  struct Header {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    std::uint32_t sequence = 0;
    bool is_response = false;
    ibv_wc_status status = IBV_WC_SUCCESS;
    Op op = Op::send;
    bool waits_for_a_receive = false;
    std::optional<std::uint32_t> immediate;
    std::uint64_t remote = 0;
    std::uint32_t remote_key = 0;
    std::uint64_t bytes = 0;
    std::uint64_t operand = 0;
    std::uint64_t compare = 0;
    std::uint64_t payload_bytes = 0;

    bool is_plain_write() const { return op == Op::write && !immediate; }
  };

  Header header;
  std::string payload;
};

/// Carries messages between the NICs' threads of different processes, over Unix sockets in the simulation's folder.
/// It lives as long as its process.
class Wire {
 public:
  Wire();

  /// A message to a process that has ended is lost.
  void send(int process, Message message);

  /// Ends a wait() early.
  void wake() const;

  /// Sends what it can, and waits without the lock until there is something to do.
  void wait(std::unique_lock<std::mutex>& lock, Clock::duration longest);

  /// After wait().
  void receive(const std::function<void(Message)>& deliver);

 private:
  struct Stream {
    int socket = -1;
    std::string buffer;
    std::size_t sent = 0;
    bool is_readable = false;
  };

  static void write_some(Stream& stream);

  int listener_;
  int wakeup_;
  std::map<int, Stream> outgoing_;
  std::list<Stream> incoming_;
};

}  // namespace nic_sim
