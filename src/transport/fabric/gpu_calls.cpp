#include "transport/fabric/gpu_calls.hpp"

#include <cstdlib>

namespace railyard::fabric {
namespace {

// Headers before 1.18 and 1.19 lack their names.
constexpr int kCudaApiPermitted = FI_OPT_XPU_TRIGGER + 1;
constexpr int kSharedMemoryPermitted = FI_OPT_XPU_TRIGGER + 2;

// Slingshot adds overflow buffers during progress, and would register each with the GPU. No option of an endpoint stops
// that. libfabric reads the variable once, perhaps in MPI_Init, so it is set as this library loads.
[[maybe_unused]] const int kHostRegistrationIsOff = setenv("FI_CXI_DISABLE_HOST_REGISTER", "1", 0);

int switch_off(fid_ep& endpoint, int option) {
  const bool permitted = false;
  return fi_setopt(&endpoint.fid, FI_OPT_ENDPOINT, option, &permitted, sizeof permitted);
}

}  // namespace

std::optional<std::string> forbid_gpu_calls(fid_ep& endpoint, HeapGpu gpu, std::uint32_t api_version) {
  if (api_version < FI_VERSION(1, 18)) return std::nullopt;
  // Within a machine EFA would copy with the GPU's runtime. Providers that have no such path do not know the option.
  switch_off(endpoint, kSharedMemoryPermitted);
  // Slingshot refuses the other option wherever it finds no CUDA.
  if (gpu.is_amd) return std::nullopt;
  const int result = switch_off(endpoint, kCudaApiPermitted);
  if (result == 0 || result == -FI_ENOPROTOOPT) return std::nullopt;
  if (result == -FI_EINVAL) return "it finds no CUDA; install a libfabric that is built with CUDA";
  return "it would have to call CUDA, which can deadlock; install a libfabric that is built with CUDA, and GDRCopy for "
         "Slingshot or GPUDirect RDMA for EFA";
}

}  // namespace railyard::fabric
