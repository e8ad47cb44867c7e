#include "runtime/health.hpp"

#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <railyard/detail/api/module.hpp>

#include "base/api_words.hpp"
#include "base/error.hpp"

namespace railyard {
namespace {

std::string describe(detail::Fault fault, int pe, int pe_count) {
  using enum detail::Fault;
  switch (fault) {
    case pe_out_of_range: return fmt::format("named PE {}, but the job has PEs 0 to {}", pe, pe_count - 1);
    case outside_heap:
      return fmt::format(
          "reached outside the allocated part of the heap of PE {}; pass addresses from allocate(), or for a put or "
          "get those of a symmetric buffer that is still registered",
          pe);
    case misaligned: return fmt::format("named a word of PE {} that is not aligned to its size", pe);
    case bad_team: return "used a team that this PE is not in, or that has been destroyed";
    case bad_root: return fmt::format("named root {}, which is not in the team", pe);
    case other_collective:
      return fmt::format(
          "is in another collective than PE {}; all PEs of a team must make the same collective calls in the same "
          "order",
          pe);
    case other_arguments:
      return fmt::format(
          "and PE {} gave one collective different sizes, roots, types, operations or buffers; pass the same on all "
          "PEs. If two callers of one PE share the team, order them, or give each a team of its own",
          pe);
    case two_callers:
      return "started a collective while another caller of this PE was in one of the same team; order the two callers, "
             "or give each a team of its own";
    case bad_stride: return "passed a stride of more than 2^40 elements; check that it is set";
    case bad_context: return "used a context that was never created, or that has been destroyed";
    case pe_outside_team: return fmt::format("named PE {}, which is not in its context's team", pe);
    case bad_operation: return fmt::format("passed {} as a comparison or a signal's operation, which it is not", pe);
    case none: break;
  }
  return {};
}

}  // namespace

Health::Health(JobStatus& status, Bootstrap& bootstrap, Accelerator& accelerator, std::optional<int> node)
    : status_(status),
      bootstrap_(bootstrap),
      accelerator_(accelerator),
      memory_(accelerator.allocate_host(sizeof(detail::KernelStatus), node)),
      kernel_status_(new(memory_.data()) detail::KernelStatus{}) {
  status_.mirror_to(&kernel_status_->aborted);
  accelerator.report_stalls([this](const Error& error) { fail(error); });
}

Health::~Health() {
  accelerator_.report_stalls(nullptr);
  status_.mirror_to(nullptr);
}

void Health::fail(const Error& error) noexcept {
  if (status_.fail(error)) bootstrap_.abort(error.what());
}

void Health::exit_if_a_kernel_asks() {
  if (__atomic_load_n(&kernel_status_->aborted, __ATOMIC_ACQUIRE) == 0 || status_.failed()) return;
  if (static_cast<detail::Fault>(kernel_status_->fault) != detail::kExitRequest) return;
  // Any of the library's threads may get here, so no exit handler may run.
  static std::mutex only_one;
  const std::scoped_lock lock(only_one);
  std::fflush(nullptr);
  status_.announce_exit({ErrorKind::usage, "a kernel has ended the job"});
  bootstrap_.exit_job(kernel_status_->fault_pe);
  _exit(kernel_status_->fault_pe);
}

void Health::report() {
  exit_if_a_kernel_asks();
  if (!status_.failed()) fail(kernel_fault());
  status_.check();
}

Error Health::kernel_fault() const {
  if (const auto fault = static_cast<detail::Fault>(kernel_status_->fault); fault != detail::Fault::none) {
    return {
        ErrorKind::usage,
        fmt::format("thread {} of a kernel's block {} {}", kernel_status_->fault_thread, kernel_status_->fault_block,
                    in_words_of_api(describe(fault, kernel_status_->fault_pe, bootstrap_.size())))};
  }
  try {
    accelerator_.synchronize_all();
  } catch (const Error& error) {
    return error;
  }
  return {ErrorKind::usage, in_words_of_api("a kernel has failed; synchronize() reported why")};
}

}  // namespace railyard
