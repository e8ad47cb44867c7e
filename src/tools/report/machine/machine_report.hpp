#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

/// The rails of each of Machine::gpus, as gpu_rails() gives them.
using GpuRails = std::vector<std::vector<Rail>>;

/// The NUMA, GPU and NIC tables, the PCIe tree and the matrix of paths. `forced_gid` is RAILYARD_GID_INDEX.
std::string machine_as_text(const Machine& machine, const GpuRails& rails,
                            std::optional<int> forced_gid = std::nullopt);

/// The counts, the three tables and the matrix, with an empty line between them.
std::string machine_as_csv(const Machine& machine, const GpuRails& rails, std::optional<int> forced_gid = std::nullopt);

std::string machine_as_nccl_xml(const Machine& machine, const GpuRails& rails);
std::string machine_as_svg(const Machine& machine, const GpuRails& rails);

std::string pcie_tree_as_text(const Machine& machine);

}  // namespace railyard
