// OpenSHMEM's calls that start and end the job, and those for the heap.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "api/openshmem/layer.hpp"
#include "base/fallbacks.hpp"

struct railyard_shmem_map railyard_shmem_map;

namespace railyard::openshmem {
namespace {

using Route = railyard_shmem_map::railyard_shmem_route;

pid_t job_process = 0;
Route* routes = nullptr;  // has no destructor, since other threads may use it while the process exits

bool is_set(const std::string& name) {
  return std::getenv(("SHMEM_" + name).c_str()) != nullptr || std::getenv(("SMA_" + name).c_str()) != nullptr;
}

/// What SHMEM_VERSION and SHMEM_INFO ask for.
void introduce() {
  if (is_set("VERSION") || is_set("INFO")) std::fprintf(stderr, "Railyard " RAILYARD_VERSION ", OpenSHMEM 1.5\n");
  if (!is_set("INFO")) return;
  std::fputs(
      "SHMEM_SYMMETRIC_SIZE  the size of the heap, unless RAILYARD_HEAP_SIZE is set\n"
      "SHMEM_DEBUG           if set, as RAILYARD_LOG=info\n"
      "SHMEM_VERSION         if set, prints the version\n"
      "SHMEM_INFO            if set, prints this\n",
      stderr);
}

void finish_at_exit(int status, void* /*unused*/) {
  if (status != 0 || Job::open_inits == 0 || getpid() != job_process) return;
  Job::open_inits = 1;
  pshmem_finalize();
}

void publish_extent() { __atomic_store_n(&railyard_shmem_map.extent, detail::host_routes.extent, __ATOMIC_RELAXED); }

/// Also fills in the table that shmem_inline.h reads.
void join_job() {
  const detail::ApiOptions options{.fallbacks = openshmem_fallbacks(process_environment()), .shares_image = true};
  const detail::SharedImage image = detail::init_api({}, options);

  const detail::HostRoutes& native = detail::host_routes;
  routes = new Route[native.pe_count];
  for (unsigned pe = 0; pe < native.pe_count; ++pe) {
    const detail::RouteEntry& entry = native.routes[pe];
    routes[pe] = {entry.offset, detail::has_direct_atomics(entry) ? entry.offset : detail::kUnmapped};
  }
  railyard_shmem_map = {native.heap, native.extent, image.start, image.size, image.shift, routes, native.pe_count};
  if (my_pe() == 0) introduce();
}

}  // namespace

void start() { Job::start(join_job); }

void finish() {
  Job::finish([] {
    railyard_shmem_map = {};
    delete[] std::exchange(routes, nullptr);
  });
}

void finish_when_exiting() {
  job_process = getpid();
  on_exit(finish_at_exit, nullptr);
}

void* allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes == 0) return nullptr;
  void* const pointer = detail::allocate_or_null(bytes, alignment);
  publish_extent();
  return pointer;
}

void* allocate_zeroed(std::size_t count, std::size_t bytes) {
  void* const pointer = allocate(detail::bytes_of(count, bytes), 1);
  if (pointer == nullptr) return nullptr;
  std::memset(pointer, 0, count * bytes);
  barrier();
  return pointer;
}

void* reallocate(void* pointer, std::size_t bytes) {
  const std::size_t held = pointer != nullptr ? detail::allocation_size(pointer) : 0;
  if (bytes != 0 && bytes <= held) {
    barrier();
    return pointer;
  }
  void* const moved = allocate(bytes, 1);
  if (moved == nullptr && bytes != 0) return nullptr;
  if (moved != nullptr && held != 0) std::memcpy(moved, pointer, held);
  deallocate(pointer);
  return moved;
}

bool is_symmetric(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(OpenShmem::symmetric(pointer)) - railyard_shmem_map.heap <
         railyard_shmem_map.extent;
}

}  // namespace railyard::openshmem
