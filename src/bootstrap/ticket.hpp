#pragma once

#include <optional>
#include <string>

#include "base/settings.hpp"
#include "bootstrap/socket.hpp"

namespace railyard::bootstrap {

inline constexpr std::size_t kSecretLength = 32;

/// All that a PE needs to join a job over sockets, whoever hosts the rendezvous.
struct Ticket {
  SocketAddress rendezvous;
  std::string secret;
  int rank = 0;
  int size = 1;
  int host_group = 0;
};

std::string make_secret();

/// `railyard run` hands out tickets in private variables.
Environment variables_of(const Ticket& ticket);
std::optional<Ticket> ticket_from(const Environment& environment);

// The payloads of Tag::join and Tag::timed_out.

struct Join {
  static constexpr std::uint64_t kVersion = 1;

  std::uint64_t version = kVersion;
  SocketAddress listener;
};

struct TimedOut {
  std::uint64_t step;  ///< Joining is step 0, and each collective call is one more.
  double seconds;
};

}  // namespace railyard::bootstrap
