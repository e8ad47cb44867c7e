// The calls that start and end a job.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <railyard/host.hpp>

#include "api/current_job.hpp"
#include "base/api_words.hpp"
#include "base/error.hpp"
#include "base/log.hpp"

namespace railyard {
namespace {

using api::current_job;
using api::job_for;

pid_t job_process = 0;

/// The proxy must not run on into the exit handlers of the libraries that it calls.
void pause_at_exit() {
  if (current_job != nullptr && getpid() == job_process) current_job->pause();
}

}  // namespace

detail::HostRoutes detail::host_routes{};

UniqueId unique_id() { return make_unique_id(process_environment()); }

void init(const InitOptions& options) { detail::init_api(options, {}); }

detail::SharedImage detail::init_api(const InitOptions& options, const ApiOptions& api) {
  if (current_job != nullptr) {
    fail(ErrorKind::usage, "PE {}: init: called twice; call finalize() in between", current_job->me());
  }
  current_job = new Runtime(make_accelerator(), options, api);
  ++api::job_serial;
  job_process = getpid();
  std::atexit(pause_at_exit);
  if (!current_job->heap_on_gpu()) {
    detail::host_routes = {current_job->routes().data(),
                           reinterpret_cast<std::uintptr_t>(current_job->heap().base() + current_job->heap().start()),
                           0, static_cast<unsigned>(current_job->pe_count())};
  }
  api::publish_extent(*current_job);
  return current_job->shared_image();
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

std::string detail::explain(const std::exception& error, const char* api) {
  const auto* const named = dynamic_cast<const api::CallError*>(&error);
  return in_words_of_api(named != nullptr ? named->without_call.what() : error.what(), api);
}

void detail::speak_as(const char* api) { set_jobs_api(api); }

void detail::die(const char* call, const char* api) noexcept {
  std::string reason = call;
  try {
    throw;
  } catch (const std::exception& error) {
    reason = reason + ": " + explain(error, api);
  }
  std::fprintf(stderr, "railyard: error: %s\n", reason.c_str());
  std::fflush(nullptr);
  if (current_job != nullptr) current_job->health().fail({ErrorKind::usage, reason});
  _exit(1);
}

void detail::warn(const char* call, const char* reason) { log(LogLevel::warning, fmt::format("{}: {}", call, reason)); }

void detail::exit_job(int status) {
  std::fflush(nullptr);
  if (current_job != nullptr) current_job->exit_all(status);
  std::exit(status);
}

int my_pe() { return job_for("my_pe").me(); }
int n_pes() { return job_for("n_pes").pe_count(); }

}  // namespace railyard
