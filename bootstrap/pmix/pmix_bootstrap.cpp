// PMIx only tells the PEs where PE 0 listens, and a random secret. The rest goes over sockets, which name a PE that
// fails.

#include <algorithm>
#include <future>
#include <thread>

#include "base/bytes.hpp"
#include "base/setting_help.hpp"
#include "bootstrap/backends.hpp"
#include "bootstrap/cluster.hpp"
#include "bootstrap/plugin.hpp"
#include "bootstrap/pmix/pmix_client.hpp"
#include "bootstrap/socket/control_connection.hpp"
#include "bootstrap/socket/root_server.hpp"

namespace railyard::bootstrap {
namespace {

/// What PE 0 tells the others. Any bytes are a valid value.
struct Announcement {
  Token random;
  SocketAddress address;       ///< Its port always counts, and its host, if any, where `name` does not resolve.
  std::array<char, 256> name;  ///< Of PE 0's machine.
  std::array<char, 512> failure;
  std::uint16_t one_machine;  ///< PE 0 decides, since only it needs to be given RAILYARD_ROOT.
};

/// Empty after `timeout`. PMIx cannot cancel a call, and Slurm ignores its timeouts, so one that is stuck is left
/// behind on a thread of its own.
template <class Call>
auto call_within(Seconds timeout, Call call) -> std::optional<decltype(call())> {
  std::packaged_task<decltype(call())()> task(std::move(call));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  if (result.wait_for(timeout) != std::future_status::ready) return std::nullopt;
  return result.get();
}

struct Session {
  PmixClient* client;
  PmixClient::Place place;
};

Session connect_to_pmix(const Environment& environment, Seconds timeout) {
  constexpr auto kRemedy = "start the job by srun --mpi=pmix, or set RAILYARD_BOOTSTRAP=socket";
  const auto plugin = load_plugin("pmix", "build Railyard where PMIx is installed, or unset RAILYARD_BOOTSTRAP");
  const auto open = plugin->get<decltype(railyard_pmix_client)>("railyard_pmix_client");
  const auto unavailable = [&](std::string_view cause) {
    return Unavailable(ErrorKind::system,
                       fmt::format("PE {} on {} cannot use its launcher's PMIx server: {}; {}",
                                   given_value(environment, "PMIX_RANK"), host_name(), cause, kRemedy));
  };
  std::optional<Session> session;
  try {
    session = call_within(timeout, [open] { return Session{open(), open()->place()}; });
  } catch (const Error& error) {
    throw unavailable(error.what());
  }
  // The other PEs may well have been answered, so this one must not go another way.
  if (!session) throw Error(ErrorKind::timeout, unavailable(fmt::format("no answer in {} s", timeout.count())).what());
  const RankAndSize offered{session->place.rank, session->place.size};
  if (const RankAndSize launched = launched_as(environment); launched.size > 1 && launched != offered) {
    throw unavailable(fmt::format("it has rank {} of {} there, but {} of {} by the launcher's variables", offered.rank,
                                  offered.size, launched.rank, launched.size));
  }
  return *session;
}

/// Starts the rendezvous, and says where. As under srun without PMIx it listens on all addresses, and its name comes
/// first.
void announce_root(Announcement& root, const Secret& secret, bool one_machine, const Environment& environment,
                   const Settings& settings) {
  const std::optional<HostAndPort> given = given_root(environment);
  const std::uint16_t port = given ? given->port.value_or(0) : 0;
  one_machine = one_machine && !given;
  root.one_machine = one_machine ? 1 : 0;
  if (one_machine) {
    root.address = SocketAddress::loopback();
  } else if (given) {
    store_text(root.name, given->host);
  } else {
    root.address = choose_address(interface_addresses(), settings.iface);
    const std::string_view node = given_value(environment, "SLURMD_NODENAME");
    if (settings.iface.empty()) store_text(root.name, node.empty() ? host_name() : std::string(node));
  }
  const auto listening = serve_rendezvous((one_machine ? root.address : SocketAddress{}).with_port(port), secret);
  if (!listening) fail(ErrorKind::system, "port {} is taken; name a free one in RAILYARD_ROOT, or none", port);
  root.address.port = listening->port;
}

Announcement broadcast(const Session& session, const Announcement& root, Seconds timeout) {
  const std::string me = fmt::format("PE {} on {}", session.place.rank, host_name());
  std::optional<std::string> bytes;
  try {
    bytes = call_within(timeout, [client = session.client, root] { return client->broadcast(to_bytes(root)); });
  } catch (const Error& error) {
    fail(ErrorKind::remote, "{}: {}; see whether another PE has ended, or set RAILYARD_BOOTSTRAP=socket", me,
         error.what());
  }
  if (bytes) return from_bytes<Announcement>(*bytes);
  fail(ErrorKind::timeout,
       "{} waited {} s in init for the others to reach PMIx; check that all call init, with the same build and "
       "RAILYARD_BOOTSTRAP, or raise RAILYARD_TIMEOUT",
       me, timeout.count());
}

}  // namespace

std::unique_ptr<Bootstrap> join_over_pmix(const Environment& environment, const Settings& settings,
                                          OnPeerFailure on_failure) {
  const Session session = connect_to_pmix(environment, settings.timeout);
  static PmixClient* const client = session.client;
  before_global_exit = [] {
    call_within(Seconds(2), [] {
      client->disconnect();
      return true;
    });
  };
  if (session.place.size == 1) return make_single_pe_job();
  JoinInfo info{.root_process = RootProcess::announced,
                .rank = session.place.rank,
                .size = session.place.size,
                .root_title = "PE 0",
                .remedy =
                    "check the firewall and that all PEs have the same RAILYARD_SECRET, or set RAILYARD_IFACE to an "
                    "interface that all machines reach"};
  // A launcher may send its data in the clear, so the user's secret still counts.
  const std::string_view users_secret = given_secret(environment);
  Announcement root{};
  std::optional<ServedJob> served;
  if (info.rank == 0) {
    root.random = random_token();
    info.secret = sign(root.random, users_secret);
    served.emplace(info.secret);
    try {
      announce_root(root, info.secret, session.place.one_machine, environment, settings);
    } catch (const Error& error) {
      store_text(root.failure, error.what());
    }
  }
  root = broadcast(session, root, settings.timeout);
  if (const std::string failure = stored_text(root.failure); !failure.empty()) {
    fail(info.rank == 0 ? ErrorKind::system : ErrorKind::remote, "PE 0 failed: {}", failure);
  }
  const std::string name = stored_text(root.name);
  const bool by_name = root.address.is_any() || (!name.empty() && !resolve(name).empty());
  info.host = info.rank == 0 ? SocketAddress::loopback().host() : by_name ? name : root.address.host();
  info.ports = {root.address.port};
  info.secret = sign(root.random, users_secret);
  info.one_machine = root.one_machine != 0;
  return join_over_sockets(info, settings, std::move(on_failure));
}

}  // namespace railyard::bootstrap
