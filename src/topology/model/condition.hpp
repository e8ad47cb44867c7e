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
  std::optional<PcieLink> most;           ///< The best link that both ends support.
  std::optional<std::vector<BusId>> acs;  ///< The switch ports above it that redirect peer-to-peer traffic.
  std::optional<Iommu> iommu;

  bool operator==(const PciCondition&) const = default;
};

struct NicCondition {
  std::string name;
  std::optional<OpenFault> fault;
  std::optional<bool> dma_buf;  ///< Its provider and its driver can register a dma-buf.

  bool operator==(const NicCondition&) const = default;
};

/// The run-time configuration of a machine and of the process that inspected it. Only `railyard doctor` uses it; no
/// plan depends on it. An absent value is unknown.
struct Condition {
  static constexpr int kUnlimited = -1;

  std::optional<int> locked_kib;  ///< The limit on locked memory, or kUnlimited.
  std::optional<bool> ipc_lock;   ///< CAP_IPC_LOCK, which lifts that limit.
  std::optional<bool> numa_balancing;
  std::optional<bool> peer_memory;  ///< A module lets NICs pin the GPUs' memory.
  std::optional<bool> dma_buf;      ///< The GPUs' driver can export their memory as a dma-buf.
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
