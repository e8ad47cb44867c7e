// Whether NICs and GPUs can reach a GPU's memory, and without a detour through the CPU.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "tools/doctor/checks.hpp"

namespace railyard::doctor {
namespace {

/// The GPUs and rails that are on PCIe, each with the switches above it.
std::map<BusId, const std::vector<BusId>*> peer_devices(const CheckContext& context) {
  std::map<BusId, const std::vector<BusId>*> devices;
  for (const Gpu& gpu : context.machine().gpus) devices[gpu.bus] = &gpu.bridges;
  for (const NetPort* rail : context.rails) {
    if (rail->nic->bus) devices[*rail->nic->bus] = &rail->nic->bridges;
  }
  return devices;
}

std::string gpudirect_remedy(GpuVendor vendor) {
  if (vendor == GpuVendor::nvidia) {
    return "install NVIDIA's open kernel modules on Linux 5.12 or later; or, with the NIC vendor's driver, run `sudo "
           "modprobe nvidia_peermem`";
  }
  return "boot Linux 5.12 or later with CONFIG_PCI_P2PDMA and CONFIG_DMABUF_MOVE_NOTIFY; or install the NIC vendor's "
         "driver, then run `sudo apt install --reinstall amdgpu-dkms`";
}

}  // namespace

void check_gpudirect(const CheckContext& context, Check& check) {
  const std::vector<Gpu>& gpus = context.machine().gpus;
  if (gpus.empty() || context.rails.empty())
    return check.conclude(Status::skipped, gpus.empty() ? "no GPU" : "no rail");
  context.add_gpu_findings("gdr-off", check);
  std::size_t direct = 0;
  std::set<std::optional<bool>> dma_buf{context.condition.dma_buf};
  for (const std::vector<Rail>& rails : gpu_rails(context.host(), context.settings())) {
    if (rails.empty() || !rails.front().gdr) continue;
    ++direct;
    for (const Rail& rail : rails) dma_buf.insert(context.condition.nic(rail.nic).dma_buf);
  }
  if (direct == 0) return check.conclude(Status::skipped, "the plan sends all data through host memory");
  const std::string share = fmt::format("for {} of {}", direct, counted(gpus.size(), "GPU"));
  if (dma_buf.size() == 1 && dma_buf.contains(true)) return check.conclude(Status::ok, "by dma-buf, " + share);
  if (context.condition.peer_memory == true) return check.conclude(Status::ok, "by peer memory, " + share);
  if (!context.condition.peer_memory || !dma_buf.contains(false))
    return check.conclude(Status::unknown, fmt::format("planned {}; driver support is {}", share, kNotRecorded));
  check.add({"no-gpudirect",
             fmt::format(
                 "data passes through host memory: there is no peer-memory module, and the driver of {} lacks dma-buf",
                 context.condition.dma_buf == false ? "the GPUs" : "a NIC"),
             gpudirect_remedy(gpus.front().vendor)});
  check.summary = "neither dma-buf nor peer memory";
}

void check_doorbell(const CheckContext& context, Check& check) {
  if (context.machine().gpus.empty() || context.rails.empty()) {
    return check.conclude(Status::skipped, context.rails.empty() ? "no rail" : "no GPU");
  }
  std::map<Doorbell, std::vector<DoorbellChoice>> by_ringer;
  for (int pe = 0; pe < context.plan().pe_count(); ++pe) {
    const DoorbellChoice choice = context.plan().doorbell(pe);
    by_ringer[choice.ringer].push_back(choice);
  }
  std::vector<std::string> parts;
  for (const auto& [ringer, choices] : by_ringer) {
    const DoorbellChoice& first = choices.front();
    parts.push_back(fmt::format("{} for {}{}", to_string(ringer), counted(choices.size(), "GPU"),
                                ringer == Doorbell::proxy ? ": " + first.why : ""));
    if (forces_kernels_to_post(context.settings().doorbell) && ringer == Doorbell::proxy) {
      check.add({"setting-unmet",
                 fmt::format("RAILYARD_DOORBELL is {}, but {}", to_string(context.settings().doorbell), first.why),
                 first.remedy.empty() ? "set RAILYARD_DOORBELL=auto" : first.remedy});
    }
  }
  check.conclude(Status::ok, fmt::to_string(fmt::join(parts, "; ")));
}

void check_acs(const CheckContext& context, Check& check) {
  std::map<BusId, std::vector<BusId>> by_top_switch;
  for (const auto& [bus, switches] : peer_devices(context)) {
    if (!switches->empty()) by_top_switch[switches->front()].push_back(bus);
  }
  const auto is_gpu = [&](const BusId& bus) { return find_gpu(context.machine(), bus) != nullptr; };
  std::set<BusId> ports;
  bool matters = false;
  bool all_read = true;
  for (const auto& [top, devices] : by_top_switch) {
    if (devices.size() < 2 || std::ranges::none_of(devices, is_gpu)) continue;
    matters = true;
    for (const BusId& bus : devices) {
      const auto redirecting = context.condition.device(bus).acs;
      all_read &= redirecting.has_value();
      if (redirecting) ports.insert(redirecting->begin(), redirecting->end());
    }
  }
  if (!matters) return check.conclude(Status::skipped, "no GPU shares a PCIe switch");
  if (ports.empty()) {
    return check.conclude(all_read ? Status::ok : Status::unknown,
                          all_read ? "off in the GPUs' switches" : "only root can read it, on the machine itself");
  }
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const BusId& port : ports) names.push_back(to_string(port));
  check.add({"acs-on", "ACS sends traffic between the devices of a PCIe switch through the CPU",
             fmt::format("turn it off in the firmware; or, unless virtual machines rely on it, run `for port in {}; do "
                         "sudo setpci -s $port ECAP_ACS+6.w=0; done`",
                         fmt::join(names, " "))});
  check.summary = "on at " + counted(ports.size(), "switch port");
}

void check_iommu(const CheckContext& context, Check& check) {
  if (context.machine().gpus.empty()) return check.conclude(Status::skipped, "no GPU");
  const std::string& arch = context.machine().cpu.arch;
  if (!arch.empty() && arch != "x86_64") return check.conclude(Status::skipped, "it may translate on " + arch);
  std::multiset<std::optional<Iommu>> modes;
  for (const auto& device : peer_devices(context)) modes.insert(context.condition.device(device.first).iommu);
  if (const std::size_t count = modes.count(Iommu::translating); count > 0) {
    check.add({"iommu-on", "the IOMMU translates addresses, which slows or blocks traffic between devices",
               "add `iommu=pt` to GRUB_CMDLINE_LINUX in /etc/default/grub, run `sudo update-grub`, and reboot"});
    return check.conclude(Status::problem, "translating for " + counted(count, "device"));
  }
  if (modes.contains(std::nullopt)) return check.conclude(Status::unknown, kNotRecorded);
  check.conclude(Status::ok, std::string(to_string(**modes.rbegin())));
}

}  // namespace railyard::doctor
