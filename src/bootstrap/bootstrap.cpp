#include "base/error.hpp"
#include "base/text.hpp"
#include "bootstrap/backends.hpp"

namespace railyard {
namespace bootstrap {

Error out_of_step(int rank, Tag mine, int peer, Tag theirs) {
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

class Alone : public Bootstrap {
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
    // Under another MPI's launcher, each process finds itself alone.
    if (job->size() == 1 && parse_number<int>(environment.at(variable)) > 1) {
      job->leave();
      fail(ErrorKind::usage,
           "{} is {}, but MPI sees one process; use the mpirun of the MPI that Railyard was built with", variable,
           environment.at(variable));
    }
    return job;
  }
  return environment.contains("PMIX_RANK") ? bootstrap::join_over_mpi(nullptr, timeout) : nullptr;
}

}  // namespace

UniqueId make_unique_id(const Settings& /*settings*/) {
  fail(ErrorKind::usage, "this version cannot make a job's id; use mpirun");
}

std::unique_ptr<Bootstrap> join_job(const Environment& environment, const Settings& settings,
                                    const InitOptions& options, OnPeerFailure on_failure) {
  if (options.id != nullptr) fail(ErrorKind::usage, "this version cannot join a job by its id; use mpirun");
  if (options.mpi_comm != nullptr) return bootstrap::join_over_mpi(options.mpi_comm, settings.timeout);
  if (const auto ticket = bootstrap::ticket_from(environment)) {
    return bootstrap::join_over_sockets(*ticket, settings.timeout, std::move(on_failure));
  }
  if (auto job = join_mpirun(environment, settings.timeout)) return job;
  for (const char* const variable : {"SLURM_STEP_NUM_TASKS", "WORLD_SIZE"}) {
    const auto size = environment.find(variable);
    if (size == environment.end() || parse_number<int>(size->second) <= 1) continue;
    log(LogLevel::warning,
        fmt::format("{} is {}, but this process runs alone, as a job of one PE; start it with mpirun "
                    "or `railyard run`",
                    variable, size->second));
  }
  return std::make_unique<Alone>();
}

}  // namespace railyard
