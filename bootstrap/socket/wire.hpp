#pragma once

// The messages that follow the handshake. No I/O here, and parsing any bytes gives a value or an Error.

#include <railyard/error.hpp>
#include <variant>

#include "bootstrap/socket/address.hpp"

namespace railyard::bootstrap {

/// Raise it with any change to the layouts in this file.
inline constexpr std::uint32_t kProtocol = 2;

inline constexpr int kMostPes = 1 << 20;

/// The limit for a frame to or from the root. It is small enough for one send() to take it whole.
inline constexpr std::size_t kLongestMessage = 9000;

enum class Tag : std::uint64_t {
  join,
  peers,
  waiting,
  overdue,
  abort,
  failure,  ///< Its number and layout never change, so that any version can be told why it is refused.
  leave,    ///< Also sent from PE to PE.
  all_gather,
  all_to_all,
  exit,
  root,
  warning,
};

struct Frame {
  Tag tag;
  std::string payload;
};

std::string frame_header(Tag tag, std::size_t payload_bytes);

/// Takes a frame off the front of `bytes`, if a whole one is there.
std::optional<Frame> take_frame(std::string_view& bytes, std::size_t longest);

// From a PE to the root.

struct Join {
  double timeout;
  std::uint64_t process;  ///< As this_process() gives it.
  SocketAddress listener;
  std::array<char, 70> host;
};

/// The PE has waited for a while in this step. Joining is step 0, and each collective call is one more.
struct Waiting {
  std::uint64_t step;
};

/// The PE has waited for RAILYARD_TIMEOUT in this step.
struct Overdue {
  std::uint64_t step;
  double seconds;
};

struct Abort {
  std::string reason;
};

// From the root to a PE.

/// The addresses of the PEs that it sends to, by round; see exchange.hpp.
struct Peers {
  std::vector<SocketAddress> listeners;
};

/// Names the PE that is the root.
struct RootName {
  std::string name;
};

struct Warning {
  std::string text;
};

struct Failure {
  ErrorKind kind;
  std::string text;
};

// Both ways.

struct Leave {};

struct Exit {
  int status;
};

using Message = std::variant<Join, Waiting, Overdue, Abort, Peers, RootName, Warning, Failure, Leave, Exit>;

/// Truncates a text that is too long for a frame.
Frame encode(const Message& message);
Message decode(const Frame& frame);

/// Write and read a text field of fixed size. A text that is too long is truncated.
template <std::size_t N>
void store_text(std::array<char, N>& field, std::string_view text) {
  field = {};
  text.copy(field.data(), N);
}

template <std::size_t N>
std::string stored_text(const std::array<char, N>& field) {
  const std::string_view all(field.data(), N);
  return std::string(all.substr(0, all.find('\0')));
}

}  // namespace railyard::bootstrap
