#pragma once

#include "runtime/runtime.hpp"

namespace railyard::api {

/// Null outside init() and finalize(). A job that is never finalized is never destroyed: at exit, the program's
/// other threads may still be using it.
extern Runtime* current_job;

/// Counts the calls of init(), to tell one job from the next.
extern std::uint64_t job_serial;

/// An error that names a native call. An API layer names its own call instead, in front of the rest.
struct CallError : Error {
  CallError(ErrorKind kind, const std::string& pe, const char* call, const std::string& cause)
      : Error(kind, pe + call + ": " + cause), without_call(pe + cause) {}

  std::runtime_error without_call;  ///< Unlike a string, it can be copied without throwing.
};

/// In a child made by fork(), the job is its parent's. The child has none of the job's threads, and shares its
/// connections and its heap, so it may learn this much and do no more.
struct ParentJob {
  int pe;
  int pe_count;
};
extern std::optional<ParentJob> parent_job;

[[noreturn]] void refuse_without_job(const char* call);
[[noreturn]] void rethrow_from(const char* call, int pe, const Error& error);

/// The current job, failed or not.
inline Runtime& job_for(const char* call) {
  if (current_job == nullptr) [[unlikely]]
    refuse_without_job(call);
  return *current_job;
}

/// Runs the body of a public call on a job that has not failed. Errors get the PE and the call in front.
template <class Body>
decltype(auto) with_job(const char* call, Body body) {
  Runtime& job = job_for(call);
  try {
    job.health().check();
    return body(job);
  } catch (const Error& error) {
    rethrow_from(call, job.me(), error);
  }
}

/// Tells the inlined calls of host.hpp how far the heap is allocated.
void publish_extent(Runtime& job);

/// The bytes that one or more strided elements lie among. A size that would wrap is SIZE_MAX.
struct StridedRange {
  std::int64_t from_first;  ///< Where they start: before the first element, if the stride is negative.
  std::size_t bytes;
};
StridedRange strided_range(std::size_t elements, std::ptrdiff_t stride, std::size_t width);

// The checks of arguments. Those of a symmetric address return its place.

void check_pe(const Runtime& job, int pe);
void check_strides(Strides strides);
std::uint64_t checked_destination(Runtime& job, const void* to, const void* from, std::size_t bytes, int pe);
std::uint64_t checked_source(Runtime& job, const void* to, const void* from, std::size_t bytes, int pe);
std::uint64_t checked_word(Runtime& job, const void* word, unsigned width, const char* what);

}  // namespace railyard::api
