#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "topology/model/machine.hpp"

namespace railyard {

// Sources spell CPUs and GPUs differently. These convert to the spelling that Machine uses.

std::string cpu_arch_name(std::string_view text);
std::string cpu_vendor_name(std::string_view text);

/// From "gfx942:sramecc+", "SM90" and the like.
std::string gpu_arch_name(std::string_view text);

/// Sixteen digits from "506b:4b03:003c:eee8"; empty for all zeros.
std::string guid_name(std::string_view text);

/// What a PCI function says about itself. Each is 0 if unknown.
struct PciIdentity {
  std::uint16_t kind = 0;  ///< The base class and the subclass.
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;
};

/// A display controller or an accelerator, from any vendor.
bool has_gpu_class(const PciIdentity& id);

/// A GPU that can run kernels, unlike a server's built-in VGA chip.
bool is_compute_gpu(const PciIdentity& id);

/// Fills in the vendor and, where they are still empty and the chip is well known, the architecture and model.
void identify(Gpu& gpu, const PciIdentity& id);

/// Marks EFA and Slingshot NICs as driven by libfabric.
void identify(Nic& nic, const PciIdentity& id);

bool is_slingshot(const PciIdentity& id);

}  // namespace railyard
