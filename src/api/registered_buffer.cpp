#include <railyard/registered_buffer.hpp>

#include "api/current_job.hpp"

namespace railyard {

static_assert(RegisteredBuffer::kMost == detail::kMostBuffers);

RegisteredBuffer::RegisteredBuffer(const void* start, std::size_t bytes)
    : slot_(api::with_job("RegisteredBuffer", [&](Runtime& job) { return job.buffers().add(start, bytes); })),
      job_(api::job_serial) {}

RegisteredBuffer::~RegisteredBuffer() {
  if (api::current_job != nullptr && api::job_serial == job_) api::current_job->buffers().remove(slot_);
}

}  // namespace railyard
