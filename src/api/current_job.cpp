#include "api/current_job.hpp"

#include "base/error.hpp"

namespace railyard::api {
namespace {

struct Argument {
  const void* pointer;
  const char* name;
};

/// An empty transfer may have any addresses.
std::uint64_t checked_transfer(Runtime& job, Argument remote, Argument local, std::size_t bytes, int pe) {
  check_pe(job, pe);
  if (bytes == 0) return 0;
  std::optional<std::uint64_t> place;
  if (!job.heap().contains(remote.pointer)) [[unlikely]]
    place = job.symmetric_buffers().place_of(remote.pointer, bytes);
  const std::uint64_t offset = place ? *place : job.heap().offset_of(remote.pointer, bytes, remote.name);
  if (local.pointer == nullptr) fail(ErrorKind::usage, "{} is null, but {} bytes are to move", local.name, bytes);
  if (job.heap().contains(local.pointer)) job.heap().offset_of(local.pointer, bytes, local.name);
  return offset;
}

}  // namespace

Runtime* current_job = nullptr;
std::uint64_t job_serial = 0;
std::optional<ParentJob> parent_job;

void refuse_without_job(const char* call) {
  if (parent_job) {
    throw CallError(ErrorKind::usage, fmt::format("PE {}: ", parent_job->pe), call,
                    "called in a child made by fork(), which is no part of the job; make the call in the parent");
  }
  throw CallError(
      ErrorKind::usage, "", call,
      fmt::format("called {}; call railyard::init() first", job_serial == 0 ? "before init" : "after finalize"));
}

void rethrow_from(const char* call, int pe, const Error& error) {
  throw CallError(error.kind(), fmt::format("PE {}: ", pe), call, error.what());
}

StridedRange strided_range(std::size_t elements, std::ptrdiff_t stride, std::size_t width) {
  const std::size_t last = detail::bytes_of(elements - 1, std::abs(stride));
  const std::size_t bytes = detail::bytes_of(std::min(last, SIZE_MAX - 1) + 1, width);
  return {static_cast<std::int64_t>(stride < 0 ? width - bytes : 0), bytes};
}

void check_pe(const Runtime& job, int pe) {
  if (pe < 0 || pe >= job.pe_count()) [[unlikely]] {
    fail(ErrorKind::usage, "PE {} is out of range; the job has PEs 0 to {}", pe, job.pe_count() - 1);
  }
}

void check_strides(Strides strides) {
  if (!detail::is_within_limit(strides)) {
    fail(ErrorKind::usage, "the strides are {} and {}; neither may be more than 2^40 elements", strides.to,
         strides.from);
  }
}

std::uint64_t checked_destination(Runtime& job, const void* to, const void* from, std::size_t bytes, int pe) {
  return checked_transfer(job, {to, "the destination"}, {from, "the source"}, bytes, pe);
}

std::uint64_t checked_source(Runtime& job, const void* to, const void* from, std::size_t bytes, int pe) {
  return checked_transfer(job, {from, "the source"}, {to, "the destination"}, bytes, pe);
}

std::uint64_t checked_word(Runtime& job, const void* word, unsigned width, const char* what) {
  const std::uint64_t offset = job.heap().offset_of(word, width, what);
  if ((offset & (width - 1)) != 0) [[unlikely]] {
    fail(ErrorKind::usage, "{} at {} is not aligned to its {} bytes", what, word, width);
  }
  return offset;
}

}  // namespace railyard::api
