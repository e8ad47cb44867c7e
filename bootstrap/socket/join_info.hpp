#pragma once

#include <railyard/init_options.hpp>

#include "base/settings.hpp"
#include "bootstrap/socket/handshake.hpp"
#include "bootstrap/socket/socket.hpp"

namespace railyard::bootstrap {

/// The root is the process that runs a job's rendezvous, and to which every PE connects first. All but a
/// `guessed` one, a PE that the launcher's variables point to, listen before the PEs learn of them.
enum class RootProcess { launcher, id_maker, announced, guessed };

/// All that a PE needs to join a job over sockets.
struct JoinInfo {
  RootProcess root_process = RootProcess::launcher;
  std::string host;
  std::vector<std::uint16_t> ports;  ///< The root listens on one of them.
  Secret secret{};
  int rank = 0;
  int size = 1;
  int host_group = 0;
  bool one_machine = false;  ///< All PEs are known to be on one machine.
  bool host_may_lack_pe0 = false;
  bool first_on_machine = false;  ///< Among the PEs of its launcher.
  bool secret_is_public = false;  ///< Anyone who knows the job's name can work it out.
  std::string root_title;         ///< Names the root in messages, as in "the job's launcher".
  std::string remedy;             ///< The advice for a PE that cannot reach the root.
};

/// `railyard run` passes each PE its JoinInfo in the private RAILYARD_RUN_* variables.
JoinInfo launcher_join_info(const SocketAddress& address, const Secret& secret, int rank, int size);
Environment variables_of(const JoinInfo& info);
std::optional<JoinInfo> join_info_from(const Environment& environment);

UniqueId write_id(const SocketAddress& address, const Secret& secret);

/// Safe on any bytes: it returns a JoinInfo or throws an Error.
JoinInfo read_id(const UniqueId& id, int rank, int size);

}  // namespace railyard::bootstrap
