#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

/// The kernel's /sys, or a copy of it. Whatever is missing or unreadable comes back empty.
class Sysfs {
 public:
  explicit Sysfs(std::filesystem::path root) : root_(std::move(root)) {}

  /// The first line, trimmed.
  std::string text(const std::filesystem::path& file) const;

  /// Sorted.
  std::vector<std::string> names_in(const std::filesystem::path& folder) const;

  /// The PCI devices from the root port down to what `link` leads to.
  std::vector<BusId> pci_path(const std::filesystem::path& link) const;

  /// The PCI device that `link` leads to, or the nearest one above what it leads to.
  std::optional<BusId> pci_device_behind(const std::filesystem::path& link) const;

  std::optional<int> numa_node(const BusId& device) const;

  /// The best link that both the device and the port above it support. An idle link may run slower.
  std::optional<PcieLink> pcie_link(const BusId& device, const std::optional<BusId>& port, bool is_nic) const;

  /// The link's current speed and width.
  std::optional<PcieLink> trained_link(const BusId& device) const;

  static std::filesystem::path folder_of(const BusId& device) { return "bus/pci/devices/" + to_string(device); }

 private:
  /// `kind` is "max" or "current".
  PcieLink link_figures(const BusId& device, const std::string& kind, bool is_nic) const;

  std::filesystem::path root_;
};

}  // namespace railyard
