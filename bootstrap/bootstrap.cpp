#include <algorithm>
#include <atomic>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "bootstrap/backends.hpp"
#include "bootstrap/cluster.hpp"
#include "bootstrap/socket/root_choice.hpp"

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
  for (const char* const variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "WORLD_SIZE"}) {
    if (!environment.contains(variable)) continue;
    std::unique_ptr<Bootstrap> job = bootstrap::join_over_mpi(nullptr, timeout);
    // Under the mpirun of a different MPI library, each process gets an MPI_COMM_WORLD of size 1.
    if (job->size() == 1 && parse_number<int>(environment.at(variable)) > 1) {
      job->leave();
      fail(ErrorKind::usage,
           "{} is {}, but MPI sees one process; use the mpirun of the MPI that Railyard was built with, or an srun "
           "--mpi that suits it",
           variable, environment.at(variable));
    }
    return job;
  }
  return bootstrap::join_over_mpi(nullptr, timeout);
}

/// Collective. PE 0 warns once in its life, however often the program calls init.
void warn_of_public_secret(Bootstrap& job, bool pmix_would_do) {
  using namespace bootstrap;
  const auto machines = job.all_gather(host_name() + to_bytes(choose_address(interface_addresses(), "")));
  static std::atomic<bool> warned = false;
  if (job.rank() != 0 || std::ranges::count(machines, machines[0]) == job.size() || warned.exchange(true)) return;
  log(LogLevel::warning,
      fmt::format("this job spans machines and has no secret, so whoever reaches them while it starts can join it and "
                  "read its heaps; give all PEs one RAILYARD_SECRET from `openssl rand -hex 16`{}",
                  pmix_would_do ? ", or use srun --mpi=pmix" : ""));
}

std::unique_ptr<Bootstrap> join_by_variables(const Environment& environment, const Settings& settings,
                                             OnPeerFailure on_failure) {
  using namespace bootstrap;
  if (const auto info = join_info_from(environment)) return join_over_sockets(*info, settings, std::move(on_failure));
  const LauncherKind launcher = detect_launcher(environment);
  if (launcher == LauncherKind::none) {
    if (environment.contains("WORLD_SIZE") && parse_number<int>(environment.at("WORLD_SIZE")) > 1) {
      log(LogLevel::warning, "WORLD_SIZE is set but RANK is not, so this process runs alone, as a job of one PE");
    }
    return make_single_pe_job();
  }
  JoinInfo info = launcher == LauncherKind::srun ? srun_join_info(environment) : torchrun_join_info(environment);
  if (info.size == 1) return make_single_pe_job();
  const RootChoice root(info);
  std::unique_ptr<Bootstrap> job = join_over_sockets(info, settings, std::move(on_failure));
  if (info.secret_is_public)
    warn_of_public_secret(*job, launcher == LauncherKind::srun && !environment.contains("PMIX_RANK"));
  return job;
}

/// If no way is open, the error is that of the first, which is the one to mend.
std::unique_ptr<Bootstrap> join_launchers_job(const Environment& environment, const Settings& settings,
                                              const OnPeerFailure& on_failure) {
  std::optional<Error> first;
  for (const BootstrapKind way : bootstrap::ways_to_join(environment, settings.bootstrap)) {
    try {
      if (first) log(LogLevel::info, fmt::format("joining the job another way: {}", first->what()));
      switch (way) {
        case BootstrapKind::socket: return join_by_variables(environment, settings, on_failure);
        case BootstrapKind::mpi: return join_mpirun(environment, settings.timeout);
        case BootstrapKind::pmix: return bootstrap::join_over_pmix(environment, settings, on_failure);
      }
    } catch (const bootstrap::Unavailable& error) {
      if (!first) first = error;
    } catch (const Error& error) {
      if (!first) throw;
      // The other PEs may still wait on the first way.
      fail(error.kind(), "{}. This PE took that way only because: {}", error.what(), first->what());
    }
  }
  throw Error(first.value());
}

void require_bootstrap(const Settings& settings, BootstrapKind needed, const char* option, const char* name) {
  if (settings.bootstrap.value_or(needed) == needed) return;
  fail(ErrorKind::usage, "init: the options hold {}, which RAILYARD_BOOTSTRAP rules out; unset it, or set it to {}",
       option, name);
}

}  // namespace

std::unique_ptr<Bootstrap> bootstrap::make_single_pe_job() { return std::make_unique<SinglePeBootstrap>(); }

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
  if (options.mpi_comm != nullptr) {
    require_bootstrap(settings, BootstrapKind::mpi, "a communicator", "mpi");
    return join_over_mpi(options.mpi_comm, settings.timeout);
  }
  if (options.id == nullptr) return join_launchers_job(environment, settings, on_failure);
  require_bootstrap(settings, BootstrapKind::socket, "an id", "socket");
  JoinInfo info = read_id(*options.id, options.rank, options.size);
  if (const auto from_launcher = join_info_from(environment)) info.host_group = from_launcher->host_group;
  return join_over_sockets(info, settings, std::move(on_failure));
}

}  // namespace railyard
