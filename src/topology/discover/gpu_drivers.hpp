#pragma once

#include "topology/model/machine.hpp"

namespace railyard {

// Each adds what a vendor's driver knows to the GPUs found on the PCI bus, and adds the GPUs missing there.
// A machine without the driver is left as it is; a driver that fails costs a warning and the facts concerned.
// The machine must be normalised afterwards.

/// Covers the GPUs that ROCR_VISIBLE_DEVICES hides, and leaves the HSA runtime as it was found.
void add_amd_gpus(Machine& machine);

/// NVML ignores CUDA_VISIBLE_DEVICES and makes no CUDA context.
void add_nvidia_gpus(Machine& machine);

inline Gpu& find_or_add_gpu(Machine& machine, const BusId& bus) {
  Gpu* const found = find_gpu(machine, bus);
  return found != nullptr ? *found : machine.gpus.emplace_back(Gpu{.bus = bus});
}

}  // namespace railyard
