#include "runtime/health.hpp"

#include "base/error.hpp"

namespace railyard {

Health::Health(JobStatus& status, Bootstrap& bootstrap, Accelerator& accelerator, std::optional<int> node)
    : status_(status),
      bootstrap_(bootstrap),
      accelerator_(accelerator),
      memory_(accelerator.allocate_host(sizeof(detail::Mailbox), node)),
      mailbox_(new(memory_.data()) detail::Mailbox{}) {
  status_.mirror_to(&mailbox_->aborted);
}

Health::~Health() { status_.mirror_to(nullptr); }

void Health::fail(const Error& error) noexcept {
  if (status_.fail(error)) bootstrap_.abort(error.what());
}

void Health::report() {
  if (!status_.failed()) fail(kernel_fault());
  status_.check();
}

Error Health::kernel_fault() const {
  if (mailbox_->fault == detail::Fault::pe_out_of_range) {
    return {ErrorKind::usage,
            fmt::format("thread {} of a kernel's block {} named PE {}, but the job has PEs 0 to {}",
                        mailbox_->fault_thread, mailbox_->fault_block, mailbox_->fault_pe, bootstrap_.size() - 1)};
  }
  try {
    accelerator_.synchronize_all();
  } catch (const Error& error) {
    return error;
  }
  return {ErrorKind::usage, "a kernel has failed; synchronize() reported why"};
}

}  // namespace railyard
