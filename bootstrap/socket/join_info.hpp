#pragma once

#include <railyard/init_options.hpp>

#include "base/settings.hpp"
#include "bootstrap/socket/handshake.hpp"
#include "bootstrap/socket/socket.hpp"

namespace railyard::bootstrap {

/// In whose process the rendezvous runs.
enum class RootProcess { launcher, id_maker, pe0 };

/// All that a PE needs to join a job over sockets.
struct JoinInfo {
  RootProcess root_process = RootProcess::launcher;
  std::string host;
  std::vector<std::uint16_t> ports;  ///< The rendezvous has one of them.
  Secret secret{};
  int rank = 0;
  int size = 1;
  int host_group = 0;
  bool one_machine = false;  ///< Known to be so.
  std::string root_title;    ///< As in "the job's launcher".
  std::string remedy;        ///< For a PE that cannot reach it.
};

/// `railyard run` hands out tickets in private variables.
JoinInfo launcher_join_info(const SocketAddress& address, const Secret& secret, int rank, int size);
Environment variables_of(const JoinInfo& info);
std::optional<JoinInfo> join_info_from(const Environment& environment);

UniqueId write_id(const SocketAddress& address, const Secret& secret);

/// Any bytes give a ticket or an Error.
JoinInfo read_id(const UniqueId& id, int rank, int size);

}  // namespace railyard::bootstrap
