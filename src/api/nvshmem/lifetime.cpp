// NVSHMEM's calls that start and end the job.

#include <bit>
#include <thread>

#include "api/nvshmem/layer.hpp"
#include "base/fallbacks.hpp"

namespace railyard::nvshmem {
namespace {

/// NVSHMEM lets a program choose its GPU between init and its first allocation, when ours has been chosen already.
struct DeviceAtInit {
  int (*current)() = nullptr;
  int ordinal = 0;
  std::thread::id thread;  ///< Each thread has a current device of its own.
};

DeviceAtInit device_at_init;

/// Every PE derives its own from the placement, so they need no collective but a barrier.
void add_predefined_teams(Runtime& job) {
  const std::vector<PePlace>& places = job.places();
  std::map<std::size_t, int> pes_on_machine;
  std::vector<int> local_ranks;
  local_ranks.reserve(places.size());
  for (const PePlace& place : places) local_ranks.push_back(pes_on_machine[place.machine]++);
  std::vector<int> node;
  std::vector<int> same_rank;
  for (int pe = 0; pe < job.pe_count(); ++pe) {
    if (places[pe].machine == places[job.me()].machine) node.push_back(pe);
    if (local_ranks[pe] == local_ranks[job.me()]) same_rank.push_back(pe);
  }
  job.teams().add_fixed(Nvshmem::kNodeSlot, node);
  job.teams().add_fixed(Nvshmem::kSameRankSlot, same_rank);
  job.teams().sync_all(detail::Collective::sync);
}

}  // namespace

int thread_level(int requested) {
  static std::atomic<int> level = NVSHMEM_THREAD_SERIALIZED;
  if (requested == NVSHMEM_THREAD_MULTIPLE) level = requested;
  return level;
}

int Nvshmem::Host::init(unsigned flags, const nvshmemx_init_attr_t* attributes, int (*current_device)()) const {
  InitOptions options;
  UniqueId id;
  if (flags == NVSHMEMX_INIT_WITH_MPI_COMM) {
    if (attributes == nullptr) return refuse("the attributes are null");
    options.mpi_comm = attributes->mpi_comm;
  } else if (flags == NVSHMEMX_INIT_WITH_UNIQUEID) {
    if (attributes == nullptr || attributes->args.uid_args.id == nullptr) {
      return refuse("the attributes have no id; call nvshmemx_set_attr_uniqueid_args first");
    }
    const nvshmemx_uniqueid_args_t& given = attributes->args.uid_args;
    id = std::bit_cast<UniqueId>(*given.id);
    options = {.id = &id, .rank = given.myrank, .size = given.nranks};
  } else if (flags != 0 && flags != NVSHMEMX_INIT_WITH_SHMEM) {
    return refuse("pass 0 or one of NVSHMEMX_INIT_WITH_*");
  }
  return ApiJob::guarded(call(), [&] {
    return ApiJob::start(call(), options, [&] {
      detail::init_api(options, {nvshmem_fallbacks(process_environment())});
      api::with_job("init", add_predefined_teams);
      if (current_device != nullptr) device_at_init = {current_device, current_device(), std::this_thread::get_id()};
    });
  });
}

void Nvshmem::Host::check_device() const {
  if (device_at_init.thread != std::this_thread::get_id()) return;
  const DeviceAtInit first = std::exchange(device_at_init, {});
  if (const int now = first.current(); now != first.ordinal) {
    ApiJob::guarded(call(), [&] {
      fail(ErrorKind::usage,
           "PE {}: init put the heap on device {}, but the program has since set device {}; set the "
           "device before init",
           railyard::my_pe(), first.ordinal, now);
    });
  }
}

int Nvshmem::Host::init_status() const {
  return ApiJob::open_inits != 0 ? NVSHMEM_STATUS_IS_INITIALIZED : NVSHMEM_STATUS_NOT_INITIALIZED;
}

int Nvshmem::Host::make_id(nvshmemx_uniqueid_t* id) const {
  if (id == nullptr) return refuse("the id is null");
  *id = std::bit_cast<nvshmemx_uniqueid_t>(ApiJob::guarded(call(), [] {
    const Environment environment = process_environment();
    return make_unique_id(with_fallbacks(environment, nvshmem_fallbacks(environment)));
  }));
  return NVSHMEMX_SUCCESS;
}

void Nvshmem::Host::finalize() const {
  ApiJob::guarded(call(), [] { ApiJob::finish([] { device_at_init = {}; }); });
  if (ApiJob::open_inits == 0) detail::job_calls::unregister_buffers(call());
}

void Nvshmem::Host::exit_all(int status) const { ApiJob::exit_all(status); }

}  // namespace railyard::nvshmem
