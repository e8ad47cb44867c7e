// The calls that start and end a job and divide its heap.

#include <unistd.h>

#include <cstdlib>
#include <railyard/host.hpp>

#include "api/current_job.hpp"
#include "base/error.hpp"

namespace railyard {
namespace {

using api::current_job;

pid_t job_process = 0;

/// The proxy must not run on into the exit handlers of the libraries that it calls.
void pause_at_exit() {
  if (current_job != nullptr && getpid() == job_process) current_job->pause();
}

const Runtime& job_for(const char* call) {
  if (current_job == nullptr) api::refuse_without_job(call);
  return *current_job;
}

}  // namespace

detail::HostRoutes detail::host_routes{};

void init(const InitOptions& options) {
  if (current_job != nullptr) {
    fail(ErrorKind::usage, "PE {}: init: called twice; call finalize() in between", current_job->me());
  }
  current_job = new Runtime(make_accelerator(), options.mpi_comm);
  ++api::job_serial;
  job_process = getpid();
  std::atexit(pause_at_exit);
  if (!current_job->heap_on_gpu()) {
    detail::host_routes = {current_job->routes().data(),
                           reinterpret_cast<std::uintptr_t>(current_job->heap().base() + current_job->heap().start()), 0,
                           static_cast<unsigned>(current_job->pe_count())};
  }
}

void finalize() {
  const int me = job_for("finalize").me();
  const std::unique_ptr<Runtime> job(std::exchange(current_job, nullptr));
  detail::host_routes = {};
  try {
    job->finish();
  } catch (const Error& error) {
    api::rethrow_from("finalize", me, error);
  }
}

void detail::abort_job(const char* reason) {
  if (current_job != nullptr) current_job->health().fail({ErrorKind::usage, reason});
}

int my_pe() { return job_for("my_pe").me(); }
int n_pes() { return job_for("n_pes").pe_count(); }

void* detail::allocate(std::size_t bytes, std::size_t alignment) {
  return api::with_job("allocate", [&](Runtime& job) {
    void* const pointer = job.allocate(bytes, alignment);
    __atomic_store_n(&host_routes.extent, job.heap().extent() - job.heap().start(), __ATOMIC_RELAXED);
    return pointer;
  });
}

void deallocate(void* symmetric) {
  api::with_job("deallocate", [&](Runtime& job) {
    if (symmetric != nullptr) job.deallocate(symmetric);
  });
}

}  // namespace railyard
