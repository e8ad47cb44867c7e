#include "base/error.hpp"
#include "base/text.hpp"
#include "bootstrap/backends.hpp"
#include "bootstrap/cluster.hpp"
#include "bootstrap/socket/root_server.hpp"

namespace railyard {
namespace bootstrap {

Error collective_mismatch(int rank, Tag mine, int peer, Tag theirs) {
  if (theirs == Tag::leave) std::swap(rank, peer);
  const bool finalizing = mine == Tag::leave || theirs == Tag::leave;
  return {ErrorKind::usage,
          fmt::format("PE {} is in {} while PE {} is in another; all PEs must make the same collective calls in the "
                      "same order",
                      rank, finalizing ? "finalize, a collective call," : "one collective call", peer)};
}

void check_piece_count(std::size_t count, int size) {
  if (std::cmp_not_equal(count, size)) fail(ErrorKind::usage, "{} messages cannot go one each to {} PEs", count, size);
}

}  // namespace bootstrap

namespace {

class SinglePeBootstrap : public Bootstrap {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  std::vector<std::string> all_gather(std::string_view mine) override { return {std::string(mine)}; }
  std::vector<std::string> all_to_all(std::vector<std::string> outgoing) override { return outgoing; }
  void abort(std::string_view /*reason*/) noexcept override {}
  void exit_job(int /*status*/) override {}
  void leave() override {}
};

std::unique_ptr<Bootstrap> join_mpirun(const Environment& environment, bootstrap::Seconds timeout) {
  for (const char* const variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (!environment.contains(variable)) continue;
    std::unique_ptr<Bootstrap> job = bootstrap::join_over_mpi(nullptr, timeout);
    // Under the mpirun of a different MPI library, each process gets an MPI_COMM_WORLD of size 1.
    if (job->size() == 1 && parse_number<int>(environment.at(variable)) > 1) {
      job->leave();
      fail(ErrorKind::usage,
           "{} is {}, but MPI sees one process; use the mpirun of the MPI that Railyard was built with", variable,
           environment.at(variable));
    }
    return job;
  }
  return bootstrap::join_over_mpi(nullptr, timeout);
}

std::unique_ptr<Bootstrap> join_with(bootstrap::JoinInfo info, const Settings& settings, OnPeerFailure on_failure) {
  if (info.size == 1) return std::make_unique<SinglePeBootstrap>();
  if (info.rank == 0) bootstrap::serve_rendezvous_on_pe0(info);
  return bootstrap::join_over_sockets(info, settings, std::move(on_failure));
}

}  // namespace

UniqueId make_unique_id(const Environment& environment) {
  using namespace bootstrap;
  const std::string interface = parse_settings(environment).iface;
  const bool one_machine = interface.empty() && (join_info_from(environment) || started_on_one_machine(environment));
  const Secret secret = random_token();
  const SocketAddress address =
      one_machine ? SocketAddress::loopback() : choose_address(interface_addresses(), interface);
  return write_id(serve_rendezvous(address, secret).value(), secret);
}

std::unique_ptr<Bootstrap> join_job(const Environment& environment, const Settings& settings,
                                    const InitOptions& options, OnPeerFailure on_failure) {
  using namespace bootstrap;
  if (options.id != nullptr && options.mpi_comm != nullptr) {
    fail(ErrorKind::usage, "init: the options hold both an id and an MPI communicator; pass one of them");
  }
  if (options.id == nullptr && (options.rank != 0 || options.size != 0)) {
    fail(ErrorKind::usage, "init: the options hold a rank or a size, but no id; pass one from unique_id()");
  }
  if (options.mpi_comm != nullptr) return join_over_mpi(options.mpi_comm, settings.timeout);
  const std::optional<JoinInfo> from_launcher = join_info_from(environment);
  if (options.id != nullptr) {
    JoinInfo info = read_id(*options.id, options.rank, options.size);
    if (from_launcher) info.host_group = from_launcher->host_group;
    return join_over_sockets(info, settings, std::move(on_failure));
  }
  if (from_launcher) return join_over_sockets(*from_launcher, settings, std::move(on_failure));
  switch (detect_launcher(environment)) {
    case LauncherKind::torchrun: return join_with(torchrun_join_info(environment), settings, std::move(on_failure));
    case LauncherKind::srun: return join_with(srun_join_info(environment), settings, std::move(on_failure));
    case LauncherKind::mpi: return join_mpirun(environment, settings.timeout);
    case LauncherKind::none: break;
  }
  if (environment.contains("WORLD_SIZE") && parse_number<int>(environment.at("WORLD_SIZE")) > 1) {
    log(LogLevel::warning, "WORLD_SIZE is set but RANK is not, so this process runs alone, as a job of one PE");
  }
  return std::make_unique<SinglePeBootstrap>();
}

}  // namespace railyard
