#pragma once

#include <atomic>
#include <railyard/detail/face_support.hpp>
#include <railyard/faces/roc/host.hpp>

#include "base/error.hpp"
#include "base/log.hpp"

namespace railyard::roc::host {

// modules.cpp

/// Some module has yet to hear of the job.
extern std::atomic<bool> modules_wait;

void tell_modules();

/// When a job starts or ends.
void reset_modules(bool job_runs);

// handles.cpp

void forget_contexts();
int world_pe(Context context, int pe);
Team checked_team(Context context, TeamHandle team);
void check(Context context);

/// Runs the body of a call. Few of rocSHMEM's can return an error, so one ends the job.
template <class Body>
auto guarded(Call call, Body body) noexcept {
  try {
    if (modules_wait.load(std::memory_order_acquire)) [[unlikely]] {
      tell_modules();
    }
    return body();
  } catch (...) {
    detail::die(call);
  }
}

/// For a call that reports failure by its result, and has no other way to say why.
inline int refuse(Call call, std::string_view reason) {
  log(LogLevel::warning, fmt::format("{}: {}", call, reason));
  return rocshmem::ROCSHMEM_ERROR;
}

}  // namespace railyard::roc::host
