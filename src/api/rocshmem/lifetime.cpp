// rocSHMEM's calls that start and end the job.

#include <bit>

#include "api/current_job.hpp"
#include "api/rocshmem/layer.hpp"
#include "base/fallbacks.hpp"

namespace railyard::roc::host {
namespace {

detail::ApiOptions options_from_variables() { return {rocshmem_fallbacks(process_environment())}; }

int start(Call call, const InitOptions& options) {
  return Job::guarded(
      call, [&] { return Job::start(call, options, [&] { detail::init_api(options, options_from_variables()); }); });
}

}  // namespace

void init(Call call, const void* mpi_comm) { start(call, {.mpi_comm = mpi_comm}); }

int init_with(Call call, unsigned flags, const rocshmem::rocshmem_init_attr_t* attributes) {
  if (attributes == nullptr) return refuse(call, "the attributes are null");
  if (flags == rocshmem::ROCSHMEM_INIT_WITH_MPI_COMM) return start(call, {.mpi_comm = attributes->mpi_comm});
  if (flags != rocshmem::ROCSHMEM_INIT_WITH_UNIQUEID) {
    return refuse(call, "pass ROCSHMEM_INIT_WITH_UNIQUEID or ROCSHMEM_INIT_WITH_MPI_COMM");
  }
  const auto id = std::bit_cast<UniqueId>(attributes->uid);
  return start(call, {.id = &id, .rank = attributes->rank, .size = attributes->nranks});
}

int make_id(Call call, rocshmem::rocshmem_uniqueid_t* id) {
  if (id == nullptr) return refuse(call, "the id is null");
  *id = std::bit_cast<rocshmem::rocshmem_uniqueid_t>(Job::guarded(
      call, [] { return make_unique_id(with_fallbacks(process_environment(), options_from_variables().fallbacks)); }));
  return rocshmem::ROCSHMEM_SUCCESS;
}

void finalize(Call call) {
  Job::guarded(call, [] { Job::finish([] {}); });
  if (Job::open_inits == 0) unregister_buffers(call);  // only now, since kernels may use them until the job ends
}

void exit_all(Call /*call*/, int status) { Job::exit_all(status); }

void report_no_statistics(Call call) { refuse(call, "Railyard keeps no statistics"); }

}  // namespace railyard::roc::host
