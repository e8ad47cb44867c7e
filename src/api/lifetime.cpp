// The calls that start and end a job.

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <railyard/host.hpp>

#include "api/current_job.hpp"
#include "base/api_words.hpp"
#include "base/descriptor_limit.hpp"
#include "base/error.hpp"
#include "base/log.hpp"

namespace railyard {
namespace {

using api::current_job;
using api::job_for;

void leave_job_to_parent() {
  if (current_job != nullptr) api::parent_job = {current_job->me(), current_job->pe_count()};
  current_job = nullptr;
  detail::host_routes = {};
}

/// The proxy must not run on into the exit handlers of the libraries that it calls.
void pause_at_exit() {
  if (current_job != nullptr) current_job->pause();
}

}  // namespace

detail::HostRoutes detail::host_routes{};

UniqueId unique_id() {
  occupy_closed_standard_descriptors();
  return make_unique_id(process_environment());
}

void init(const InitOptions& options) { detail::init_api(options, {}); }

detail::SharedImage detail::init_api(const InitOptions& options, const ApiOptions& api) {
  if (current_job != nullptr) {
    fail(ErrorKind::usage, "PE {}: init: called twice; call finalize() in between", current_job->me());
  }
  if (api::parent_job) api::refuse_without_job("init");
  occupy_closed_standard_descriptors();
  current_job = new Runtime(make_accelerator(), options, api);
  if (api::job_serial++ == 0) pthread_atfork(nullptr, nullptr, leave_job_to_parent);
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
  // Not an error, since a child inherits its parent's exit handlers.
  if (api::parent_job)
    return detail::warn("finalize", "does nothing in a child made by fork(); the parent ends the job");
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

int my_pe() { return api::parent_job ? api::parent_job->pe : job_for("my_pe").me(); }
int n_pes() { return api::parent_job ? api::parent_job->pe_count : job_for("n_pes").pe_count(); }

}  // namespace railyard
