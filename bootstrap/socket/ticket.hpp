#pragma once

#include <railyard/init_options.hpp>

#include "base/settings.hpp"
#include "bootstrap/socket/handshake.hpp"
#include "bootstrap/socket/socket.hpp"

namespace railyard::bootstrap {

/// In whose process the rendezvous runs.
enum class Venue { launcher, id_maker, first_pe };

/// All that a PE needs to join a job over sockets.
struct Ticket {
  Venue venue = Venue::launcher;
  std::string host;
  std::vector<std::uint16_t> ports;  ///< The rendezvous has one of them.
  Secret secret{};
  int rank = 0;
  int size = 1;
  int host_group = 0;
  bool one_machine = false;  ///< Known to be so.
  std::string host_title;    ///< As in "the job's launcher".
  std::string remedy;        ///< For a PE that cannot reach it.
};

/// `railyard run` hands out tickets in private variables.
Ticket launcher_ticket(const SocketAddress& address, const Secret& secret, int rank, int size);
Environment variables_of(const Ticket& ticket);
std::optional<Ticket> ticket_from(const Environment& environment);

UniqueId write_id(const SocketAddress& address, const Secret& secret);

/// Any bytes give a ticket or an Error.
Ticket read_id(const UniqueId& id, int rank, int size);

}  // namespace railyard::bootstrap
