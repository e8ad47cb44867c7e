#pragma once

#include "topology/model/machine.hpp"

namespace railyard {

/// Why a NIC that the kernel lists cannot be opened.
enum class OpenFault { no_verbs_module, no_device_file, no_access, no_provider, built_without_verbs };

enum class Iommu { off, passthrough, translating };

/// A GPU, a NIC or a PCIe switch.
struct PciCondition {
  BusId bus;
  std::optional<PcieLink> trained;
  std::optional<PcieLink> most;           ///< What both ends of its link can do.
  std::optional<std::vector<BusId>> acs;  ///< The switch ports above it that redirect peer-to-peer traffic.
  std::optional<Iommu> iommu;

  bool operator==(const PciCondition&) const = default;
};

struct NicCondition {
  std::string name;
  std::optional<OpenFault> fault;
  std::optional<bool> dma_buf;  ///< Its provider and its driver can register one.

  bool operator==(const NicCondition&) const = default;
};

/// How a machine and the process that looked at it are set up. No plan depends on it; `railyard doctor` judges it.
/// What is absent is unknown.
struct Condition {
  static constexpr int kUnlimited = -1;

  std::optional<int> locked_kib;  ///< The limit on locked memory, or kUnlimited.
  std::optional<bool> ipc_lock;   ///< CAP_IPC_LOCK, which lifts that limit.
  std::optional<bool> numa_balancing;
  std::optional<bool> peer_memory;  ///< A module lets NICs pin the GPUs' memory.
  std::optional<bool> dma_buf;      ///< The GPUs' driver can export their memory as one.
  CpuSet cpus;                      ///< Those that the process may run on.
  bool every_gpu = true;            ///< False where the process is meant for some of the GPUs only.
  std::vector<PciCondition> devices;
  std::vector<NicCondition> nics;

  /// Empty if nothing is known of it.
  PciCondition device(const BusId& bus) const;
  NicCondition nic(const std::string& name) const;

  bool operator==(const Condition&) const = default;
};

/// The names that snapshots use.
std::string_view to_string(OpenFault fault);
std::string_view to_string(Iommu mode);

}  // namespace railyard
