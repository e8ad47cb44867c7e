#include <railyard/detail/api/bindings.hpp>
#include <railyard/host.hpp>

#include "api/current_job.hpp"
#include "base/interrupt.hpp"
#include "runtime/diagnosis/call_site.hpp"

namespace railyard::detail {

HeapExtent heap_extent() {
  Runtime& job = api::job_for("heap");
  const std::optional<HeapGpu> gpu = job.heap_gpu();
  return {job.heap().base() + job.heap().start(), job.heap().capacity(), gpu ? gpu->ordinal : -1};
}

void set_interrupt_hook(bool (*is_interrupted)()) { interrupt_hook = is_interrupted; }

void set_call_site_hook(std::string (*lines)()) { CallSite::interpreters_lines = lines; }

void synchronize_device() {
  api::with_job("synchronize", [](Runtime& job) { job.synchronize_device("synchronize"); });
}

void finalize_keeping_memory(std::shared_ptr<void>& keeper) {
  keeper = api::job_for("finalize").share_memory();
  finalize();
}

}  // namespace railyard::detail
