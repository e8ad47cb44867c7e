#include "topology/discover/inspect.hpp"

#include <linux/capability.h>
#include <linux/pci_regs.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <set>

#include "base/text.hpp"
#include "topology/discover/live_nics.hpp"
#include "topology/discover/open_fault.hpp"

namespace railyard {
namespace {

namespace fs = std::filesystem;

/// What follows `label` on the first line that has it.
std::optional<std::string> text_after(const fs::path& file, std::string_view label) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    const auto place = line.find(label);
    if (place != std::string::npos) return std::string(trim(std::string_view(line).substr(place + label.size())));
  }
  return std::nullopt;
}

bool path_exists(const fs::path& path) {
  std::error_code missing;
  return fs::exists(fs::symlink_status(path, missing));
}

std::optional<int> locked_kib(const fs::path& self) {
  const std::string limits = text_after(self / "limits", "Max locked memory").value_or("");
  if (limits.starts_with("unlimited")) return Condition::kUnlimited;
  const auto bytes = parse_number<std::uint64_t>(limits.substr(0, limits.find(' ')));
  if (!bytes) return std::nullopt;
  return std::min<std::uint64_t>(*bytes >> 10, std::numeric_limits<int>::max());
}

std::optional<bool> has_ipc_lock(const fs::path& self) {
  const auto held = parse_number<std::uint64_t>(text_after(self / "status", "CapEff:").value_or(""), 16);
  if (!held) return std::nullopt;
  // The kernel honours it only in the first user namespace, so not in a rootless container.
  const std::string users = Sysfs(self).text("uid_map");
  return (*held >> CAP_IPC_LOCK & 1) != 0 && (users.empty() || users.ends_with(" 4294967295"));
}

std::optional<bool> balances_numa(const fs::path& root) {
  const fs::path folder = root / "proc/sys/kernel";
  if (const auto mode = parse_number<int>(Sysfs(folder).text("numa_balancing"))) return (*mode & 1) != 0;
  return path_exists(folder) && !path_exists(folder / "numa_balancing") ? std::optional(false) : std::nullopt;
}

std::optional<bool> has_peer_memory(const fs::path& root, GpuVendor vendor) {
  const Sysfs sysfs(root / "sys");
  for (const char* folder : {"kernel/mm/memory_peers", "kernel/memory_peers", "memory_peers"}) {
    if (!sysfs.names_in(folder).empty()) return true;
  }
  if (path_exists(root / "sys/module/nvidia_peermem") || path_exists(root / "sys/module/nv_peer_mem")) return true;
  if (vendor != GpuVendor::amd) return path_exists(root / "sys/module") ? std::optional(false) : std::nullopt;
  // AMD's driver has peer-memory support built in, and only needs the kernel to offer the registration call.
  if (Sysfs(root).text("proc/kallsyms").empty()) return std::nullopt;
  return text_after(root / "proc/kallsyms", "ib_register_peer_memory_client").has_value();
}

std::optional<bool> exports_dma_buf(const fs::path& root, GpuVendor vendor) {
  if (vendor == GpuVendor::nvidia) {
    const auto version = text_after(root / "proc/driver/nvidia/version", "NVRM version:");
    return version ? std::optional(version->find("Open Kernel Module") != std::string::npos) : std::nullopt;
  }
  const fs::path config = root / "boot" / ("config-" + Sysfs(root).text("proc/sys/kernel/osrelease"));
  if (vendor != GpuVendor::amd || !text_after(config, "CONFIG_")) return std::nullopt;
  return text_after(config, "CONFIG_PCI_P2PDMA=y") && text_after(config, "CONFIG_DMABUF_MOVE_NOTIFY=y");
}

/// Whether ACS on this port redirects peer-to-peer traffic. Unknown unless we are root: others can read only the first
/// 64 bytes of the config space.
std::optional<bool> redirects(const fs::path& config) {
  std::array<unsigned char, PCI_CFG_SPACE_EXP_SIZE> space{};
  std::ifstream file(config, std::ios::binary);
  if (file.read(reinterpret_cast<char*>(space.data()), space.size()).gcount() < PCI_CFG_SPACE_SIZE) return std::nullopt;
  const auto word_at = [&](std::size_t at) { return static_cast<unsigned>(space[at] | space[at + 1] << 8); };
  std::set<std::size_t> seen;
  std::size_t at = PCI_CFG_SPACE_SIZE;
  while (at >= PCI_CFG_SPACE_SIZE && at + PCI_ACS_CTRL + 2 <= space.size() && seen.insert(at).second) {
    if (word_at(at) == PCI_EXT_CAP_ID_ACS) return (word_at(at + PCI_ACS_CTRL) & (PCI_ACS_RR | PCI_ACS_CR)) != 0;
    at = PCI_EXT_CAP_NEXT(word_at(at + 2) << 16);
  }
  return false;
}

/// `path` runs from the root port, where ACS costs nothing, down to the device.
std::optional<std::vector<BusId>> redirecting_ports(const fs::path& sys, const std::vector<BusId>& path) {
  std::vector<BusId> ports;
  for (std::size_t i = 1; i + 1 < path.size(); ++i) {
    const std::optional<bool> on = redirects(sys / Sysfs::folder_of(path[i]) / "config");
    if (!on) return std::nullopt;
    if (*on) ports.push_back(path[i]);
  }
  return ports;
}

std::optional<Iommu> iommu_of(const fs::path& device) {
  if (!path_exists(device / "iommu_group")) return Iommu::off;
  const std::string type = Sysfs(device).text("iommu_group/type");
  if (type == "identity") return Iommu::passthrough;
  return type.starts_with("DMA") ? std::optional(Iommu::translating) : std::nullopt;
}

std::vector<PciCondition> inspect_devices(const Machine& machine, const fs::path& sys) {
  std::map<BusId, bool> is_endpoint;
  const auto add = [&](const BusId& bus, const std::vector<BusId>& switches) {
    for (const BusId& above : switches) is_endpoint.emplace(above, false);
    is_endpoint[bus] = true;
  };
  for (const Gpu& gpu : machine.gpus) add(gpu.bus, gpu.bridges);
  for (const Nic& nic : machine.nics) {
    if (nic.bus) add(*nic.bus, nic.bridges);
  }
  const Sysfs sysfs(sys);
  std::vector<PciCondition> devices;
  for (const auto& [bus, endpoint] : is_endpoint) {
    const std::vector<BusId> path = sysfs.pci_path(Sysfs::folder_of(bus));
    if (path.empty()) continue;
    const auto port = path.size() > 1 ? std::optional(path[path.size() - 2]) : std::nullopt;
    devices.push_back({bus, sysfs.trained_link(bus), sysfs.pcie_link(bus, port, false)});
    if (!endpoint) continue;
    devices.back().acs = redirecting_ports(sys, path);
    devices.back().iommu = iommu_of(sys / Sysfs::folder_of(bus));
  }
  return devices;
}

}  // namespace

Condition inspect(const Machine& machine, const fs::path& root) {
  const fs::path self = root / "proc/self";
  Condition condition{.locked_kib = locked_kib(self),
                      .ipc_lock = has_ipc_lock(self),
                      .numa_balancing = balances_numa(root),
                      .devices = inspect_devices(machine, root / "sys")};
  condition.cpus = parse_cpu_list(text_after(self / "status", "Cpus_allowed_list:").value_or("")).value_or(CpuSet{});
  condition.every_gpu = !text_after(self / "environ", "_VISIBLE_DEVICES=");
  if (!machine.gpus.empty()) {
    condition.peer_memory = has_peer_memory(root, machine.gpus.front().vendor);
    condition.dma_buf = exports_dma_buf(root, machine.gpus.front().vendor);
  }
  for (const Nic& nic : machine.nics) {
    if (!path_exists(root / "sys/class/infiniband" / nic.name)) continue;
    condition.nics.push_back(nic.usable ? NicCondition{.name = nic.name, .dma_buf = supports_dma_buf(nic.name)}
                                        : NicCondition{.name = nic.name, .fault = why_unopened(nic.name, root)});
  }
  return condition;
}

}  // namespace railyard
