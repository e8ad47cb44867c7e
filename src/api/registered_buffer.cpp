#include <railyard/registered_buffer.hpp>

#include "api/core/modules.hpp"
#include "api/current_job.hpp"

namespace railyard {

static_assert(RegisteredBuffer::kMost == detail::kMostBuffers);

RegisteredBuffer::RegisteredBuffer(const void* start, std::size_t bytes)
    : slot_(api::with_job("RegisteredBuffer", [&](Runtime& job) { return job.buffers().add(start, bytes); })),
      job_(api::job_serial) {}

RegisteredBuffer::~RegisteredBuffer() {
  if (api::current_job != nullptr && api::job_serial == job_) api::current_job->buffers().remove(slot_);
}

void register_symmetric(void* start, std::size_t bytes) {
  api::with_job("register_symmetric", [&](Runtime& job) {
    job.teams().sync_all(detail::Collective::registration);
    job.symmetric_buffers().add(start, bytes);
    detail::refresh_modules();
    job.teams().sync_all(detail::Collective::registration);
  });
}

void deregister_symmetric(void* start) {
  api::with_job("deregister_symmetric", [&](Runtime& job) {
    job.teams().sync_all(detail::Collective::deregistration);
    job.symmetric_buffers().remove(start);
  });
}

}  // namespace railyard
