// The calls that lead to kernels.

#include <railyard/stream.hpp>

#include "api/current_job.hpp"

namespace railyard {

using api::with_job;

void synchronize(NativeStream stream) {
  Runtime& job = api::job_for("synchronize");
  // Unlike other calls, it waits even if the job has failed: the caller may then free what its kernels use.
  try {
    job.synchronize(stream);
  } catch (const Error& error) {
    api::rethrow_from("synchronize", job.me(), error);
  }
}

Stream::Stream()
    : native_(with_job("Stream", [](Runtime& job) { return job.create_stream(); })), job_(api::job_serial) {}

Stream::~Stream() {
  if (api::current_job != nullptr && api::job_serial == job_) api::current_job->destroy_stream(native_);
}

void detail::enqueue(const StreamOp& op, NativeStream stream) {
  with_job("OnStream", [&](Runtime& job) {
    using Kind = StreamOp::Kind;
    if (op.kind == Kind::put_signal || op.kind == Kind::wait) {
      api::checked_word(job, op.signal.word, sizeof *op.signal.word, "the signal");
    }
    (op.kind == Kind::get ? api::checked_source : api::checked_destination)(job, op.to, op.from, op.bytes, op.pe);
    launch_stream_op(job.handle_for_kernels(), op, stream);
  });
}

const detail::HandleData& detail::handle_data() { return api::job_for("handle").handle_for_kernels(); }

void detail::require_job(const char* call) {
  with_job(call, [](Runtime&) {});
}

}  // namespace railyard
