#pragma once

// What the API layers for other SHMEM libraries need beyond the native API.

#include <railyard/detail/api/options.hpp>
#include <railyard/detail/arithmetic.hpp>
#include <railyard/host.hpp>

namespace railyard::detail {

/// The executable's global and static variables. The heap maps the same pages again, `shift` bytes from `start`.
struct SharedImage {
  std::uintptr_t start = 0;
  std::size_t size = 0;
  std::uintptr_t shift = 0;
};

/// As init(), with the options of an API layer.
RAILYARD_API SharedImage init_api(const InitOptions& options, const ApiOptions& api);

/// As allocate(), but a request that cannot be met gives null and a warning.
RAILYARD_API void* allocate_or_null(std::size_t bytes, std::size_t alignment);

/// The same, but where the PEs ask for different sizes, each gets the largest and a warning.
RAILYARD_API void* allocate_largest(std::size_t bytes, std::size_t alignment);

/// How many bytes of an allocation may be used.
RAILYARD_API std::size_t allocation_size(const void* symmetric);

/// An OpenSHMEM active set, as a team that needs no split. It is for the host only, and a PE may be in a collective of
/// one active set at a time.
RAILYARD_API Team active_set(int start, int log_stride, int size);

/// As update_word(), with the width known only at run time.
inline std::uint64_t update_any_word(const void* word, WordUpdate update, int pe, bool fetch) {
  return update.width == 4 ? update_word(static_cast<const std::uint32_t*>(word), update, pe, fetch)
                           : update_word(static_cast<const std::uint64_t*>(word), update, pe, fetch);
}

/// The inverse of number_of(). Throws if that team has been destroyed, or never existed.
RAILYARD_API Team team_numbered(std::uintptr_t number);

/// The job's number for a PE that a call names through a context of that team. Throws if it is no member.
RAILYARD_API int pe_in_context(const Team& team, int member);

/// As collective(), but a broadcast or a reduction may use memory outside the heap, if it does on all members.
RAILYARD_API void collective_in_any_memory(const Team& team, const CollectiveCall& call, Combine combine);

/// For a catch block in a call that cannot return an error: prints the exception, and ends the job and the process.
/// The message is in the words of the API with that kPrefix, or else of the one that has started the job.
[[noreturn]] RAILYARD_API void die(const char* call, const char* api = nullptr) noexcept;

/// The text of an error of the native API, in the words of the API with that kPrefix, and without the native call's
/// name.
RAILYARD_API std::string explain(const std::exception& error, const char* api);

/// Takes the kPrefix of the API that starts the job, for messages about kernels; or null when the job has ended.
RAILYARD_API void speak_as(const char* api);

/// Logs why a call returns a failure.
RAILYARD_API void warn(const char* call, const char* reason);

/// Exits with that status, and ends the other PEs.
[[noreturn]] RAILYARD_API void exit_job(int status);

}  // namespace railyard::detail
