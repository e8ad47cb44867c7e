#pragma once

#include <optional>

#include "topology/model/machine.hpp"

// Bandwidths for planning, in GB/s per direction. They are derated, as NCCL's and RCCL's are, so never mix them with
// nominal ones.
namespace railyard {

constexpr double kLocalGbs = 5000;
constexpr double kUnknownWireGbs = 1.25;

/// An unknown speed counts as 8 GT/s, an unknown width as 16 lanes.
double pcie_gbs(const std::optional<PcieLink>& link);

/// What a NIC's PCIe link carries, if anything is known of it.
std::optional<double> nic_link_gbs(const Nic& nic);

/// The lesser of a port's line rate and its PCIe link, or whichever of them is known.
double port_gbs(const Nic& nic, const Port& port);

/// One XGMI link or NVLink of this GPU.
double gpu_link_gbs(const Gpu& gpu, GpuLinkType type);

/// All of a GPU's links to switches together.
double switch_links_gbs(const Gpu& gpu);

/// All of the entry's links together.
double c2c_gbs(const GpuLink& link);

double cpu_link_gbs(const Cpu& cpu);

inline bool is_gfx94x(const Gpu& gpu) { return gpu.arch.starts_with("gfx94"); }

}  // namespace railyard
