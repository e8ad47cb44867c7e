#include "bootstrap/socket/root_choice.hpp"

#include <fmt/format.h>
#include <sys/un.h>

#include <algorithm>

#include "base/error.hpp"
#include "bootstrap/socket/connector.hpp"

namespace railyard::bootstrap {
namespace {

std::uint16_t serve_on_first_free_port(const JoinInfo& info) {
  // Listen on all addresses: this machine cannot know which of them its name resolves to on the others.
  const SocketAddress address = info.one_machine ? SocketAddress::loopback() : SocketAddress{};
  for (const std::uint16_t port : info.ports) {
    if (serve_rendezvous(address.with_port(port), info.secret)) return port;
    if (rendezvous_runs_at(SocketAddress::loopback().with_port(port), info.secret)) {
      fail(ErrorKind::usage,
           "another process on {} is PE 0 of this job already; give each PE a rank of its own, and each job a "
           "MASTER_PORT or a Slurm step of its own",
           host_name());
    }
  }
  fail(ErrorKind::system, "PE {} on {} finds port {} taken; name a free one, as in RAILYARD_ROOT={}:5000", info.rank,
       host_name(), fmt::join(info.ports, ", "), info.rank == 0 ? host_name() : "<PE 0's machine>");
}

void become_root(JoinInfo& info) {
  info.ports = {serve_on_first_free_port(info)};
  info.host = SocketAddress::loopback().host();
}

bool is_this_machine(const std::vector<SocketAddress>& addresses) {
  const std::vector<InterfaceAddress> own = interface_addresses();
  return std::ranges::any_of(addresses, [&](const SocketAddress& each) {
    return each.is_loopback() || std::ranges::count(own, each, &InterfaceAddress::address) > 0;
  });
}

/// Empty if another process has the claim. Several torchruns on one machine each have a first PE, and only one may be
/// the root. The name of an abstract socket has the scope of a port, and leaves no file.
Socket claim_root(const JoinInfo& info) {
  sockaddr_un name{.sun_family = AF_UNIX};
  fmt::format_to_n(&name.sun_path[1], sizeof name.sun_path - 1, "railyard-root-{:02x}",
                   fmt::join(job_key(info.secret), ""));
  Socket claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (claim && bind(claim.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) == 0) return claim;
  if (errno == EADDRINUSE) return {};
  fail(ErrorKind::system,
       "PE {} cannot open a local socket: {}; raise ulimit -n, or name PE 0's machine in RAILYARD_ROOT", info.rank,
       errno_text(errno));
}

}  // namespace

RootChoice::RootChoice(JoinInfo& info) {
  if (!info.host_may_lack_pe0) {
    if (info.rank == 0) become_root(info);
    return;
  }
  if (info.rank != 0 && !info.first_on_machine) return;
  const std::vector<SocketAddress> addresses = resolve(info.host);
  if (addresses.empty() ? info.rank == 0 : is_this_machine(addresses)) {
    claim_ = claim_root(info);
    if (claim_) become_root(info);
  } else if (info.rank == 0) {
    // The address may still lead here, through NAT. So PE 0 listens, and then goes where all others go.
    spare_.emplace(info.secret);
    serve_on_first_free_port(info);
  }
}

}  // namespace railyard::bootstrap
