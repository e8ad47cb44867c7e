#pragma once

#include <array>
#include <atomic>
#include <railyard/detail/api/handles.hpp>
#include <railyard/detail/api/support.hpp>

#include "api/core/modules.hpp"
#include "base/error.hpp"

namespace railyard::detail {

/// The host's state behind an API whose calls name no job, and the API's two ways to report an Error.
template <class Api>
class ImplicitJob {
 public:
  /// Inits that have not been finalized. They nest, since a program and a library within it may each make the pair.
  static inline int open_inits = 0;

  /// The outermost init runs `first`, which must call init_api().
  static void start(auto first) {
    if (open_inits++ != 0) return;
    first();
    speak_as(Api::kPrefix);
    if constexpr (Api::kHasKernels) {
      reset_modules(true);
      tell_modules();
    }
  }

  /// The same for an init that names its job. A nested one gives the API's failure if that cannot be the running job.
  static int start(const char* call, const InitOptions& options, auto first) {
    if (open_inits != 0 && options.id != nullptr && (options.rank != my_pe() || options.size != n_pes())) {
      return refuse(call, fmt::format("this process is PE {} of {} already, so it cannot be PE {} of {}; finalize the "
                                      "running job first, or split a team from it",
                                      my_pe(), n_pes(), options.rank, options.size));
    }
    if (open_inits != 0 && options.mpi_comm != nullptr) {
      warn(call, fmt::format("a job of {} PEs runs already, so the communicator is ignored", n_pes()).c_str());
    }
    start(first);
    return 0;
  }

  /// The outermost finalize runs `last`, and then ends the job.
  static void finish(auto last) {
    if (open_inits == 0) return;
    if (--open_inits != 0) return;
    last();
    finalize();
    speak_as(nullptr);
    if constexpr (Api::kHasKernels) reset_modules(false);
    remove_contexts_if([](std::uintptr_t /*team*/) { return true; });
  }

  [[noreturn]] static void exit_all(int status) {
    open_inits = 0;
    exit_job(status);
  }

  /// Runs the body of a call that cannot return an error. An Error is printed, and ends the job and the process.
  static auto guarded(const char* call, auto body) noexcept {
    try {
      if constexpr (Api::kHasKernels) {
        if (modules_wait.load(std::memory_order_acquire)) [[unlikely]] {
          tell_modules();
        }
      }
      return body();
    } catch (...) {
      die(call, Api::kPrefix);
    }
  }

  /// For a call that returns a status: logs the reason as a warning, and gives the API's failure.
  static int refuse(const char* call, const std::string& reason) {
    warn(call, reason.c_str());
    return Api::kFailure;
  }

  /// Runs a body whose refusal is a status. That the job has failed, or that there is none, still ends the process.
  static int attempt(const char* call, auto body) {
    return guarded(call, [&]() -> int {
      try {
        body();
        return 0;
      } catch (const Error& error) {
        require_job(call);
        return refuse(call, explain(error, Api::kPrefix));
      }
    });
  }

  /// The number of a new context, or 0 if all are taken. Numbers go round, so that a stale handle stays invalid for
  /// long.
  static std::uintptr_t add_context(std::uintptr_t team) {
    for (std::size_t tries = 0; tries < Api::kContextNumbers; ++tries) {
      const std::uintptr_t number = numbers_tried_++ % Api::kContextNumbers;
      std::uintptr_t none = kNoTeam;
      if (number >= kFirstHostContext && context_teams_[number].compare_exchange_strong(none, team)) return number;
    }
    return 0;
  }

  static void remove_context(ApiContext context) { context_teams_.at(context.number) = kNoTeam; }

  static void remove_contexts_if(auto has_gone) {
    for (std::size_t number = 0; number < std::min<std::size_t>(numbers_tried_, Api::kContextNumbers); ++number) {
      std::uintptr_t team = context_teams_[number];
      if (has_gone(team)) context_teams_[number].compare_exchange_strong(team, kNoTeam);
    }
  }

  /// The number of a context's team. Throws unless the context lives.
  static std::uintptr_t team_of(ApiContext context) {
    if (context.number >= kFirstHostContext) [[unlikely]] {
      return team_of_host_context(context.number);
    }
    return context.team != 0 ? context.team : kWorldTeam;
  }

  static void check(ApiContext context) { team_of(context); }

  /// The job's number for a PE that a call names through a context.
  static int world_pe(ApiContext context, int pe) {
    const std::uintptr_t team = team_of(context);
    return team == kWorldTeam ? pe : pe_in_context(team_numbered(team), pe);
  }

  static constexpr std::uintptr_t kFirstHostContext = (Api::kHasKernels ? kKernelContext : kDefaultContext) + 1;

 private:
  static std::uintptr_t team_of_host_context(std::uintptr_t number) {
    const std::uintptr_t team = number < Api::kContextNumbers ? context_teams_[number].load() : kNoTeam;
    if (team == kNoTeam) refuse_context(number);
    return team;
  }

  [[noreturn]] static void refuse_context(std::uintptr_t number) {
    if (number == Api::context_of({}).number) {
      fail(ErrorKind::usage, "PE {}: the context is {}_CTX_INVALID", my_pe(), std::string_view(Api::kPrefix));
    }
    fail(ErrorKind::usage, "PE {}: the context has been destroyed, alone or with its team, or never was one", my_pe());
  }

  static inline std::array<std::atomic<std::uintptr_t>, Api::kContextNumbers> context_teams_;
  static inline std::atomic<std::size_t> numbers_tried_ = 0;
};

}  // namespace railyard::detail
