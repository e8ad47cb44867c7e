// Whether the PCIe links run as fast as they can.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "plan/paths/link_speeds.hpp"
#include "tools/doctor/checks.hpp"

namespace railyard::doctor {
namespace {

struct LinkEnd {
  std::string name;
  bool idles;  ///< An idle GPU slows its link, and those of switches that serve only GPUs.
};

std::map<BusId, LinkEnd> links_in_use(const CheckContext& context) {
  std::map<BusId, LinkEnd> ends;
  const auto add = [&](const BusId& bus, const std::vector<BusId>& switches, std::string name, bool idles) {
    for (const BusId& above : switches) ends[above] = {"the switch " + to_string(above), idles};
    ends[bus] = {std::move(name), idles};
  };
  for (const Gpu& gpu : context.machine().gpus) add(gpu.bus, gpu.bridges, "GPU " + to_string(gpu.bus), true);
  for (const NetPort* rail : context.rails) {
    if (rail->nic->bus) add(*rail->nic->bus, rail->nic->bridges, rail->nic->name, false);
  }
  return ends;
}

std::string figures_of(const PcieLink& link) { return fmt::format("{:g} GT/s x{}", link.gts, link.width); }

std::string slot_remedy(const std::optional<BusId>& bus, std::string_view action) {
  return fmt::format("{}; `sudo lspci -vv{}` shows LnkCap and LnkSta", action, bus ? " -s " + to_string(*bus) : "");
}

void find_narrow_gpus(const Machine& machine, Check& check) {
  for (const Gpu& gpu : machine.gpus) {
    const auto wider = std::ranges::find_if(machine.gpus, [&](const Gpu& other) {
      return is_known(gpu.pcie) && is_known(other.pcie) && other.arch == gpu.arch && other.model == gpu.model &&
             is_clear_gain(pcie_gbs(other.pcie), pcie_gbs(gpu.pcie));
    });
    if (wider == machine.gpus.end()) continue;
    check.add({"gpu-pcie-narrow",
               fmt::format("GPU {} has a PCIe link of {}, where GPU {} has {}", to_string(gpu.bus),
                           figures_of(*gpu.pcie), to_string(wider->bus), figures_of(*wider->pcie)),
               slot_remedy(gpu.bus, "move it to a slot like the other's")});
  }
}

}  // namespace

void check_pcie_links(const CheckContext& context, Check& check) {
  const std::map<BusId, LinkEnd> ends = links_in_use(context);
  std::size_t known = 0;
  std::size_t full = 0;
  for (const auto& [bus, end] : ends) {
    const PciCondition link = context.condition.device(bus);
    if (!is_known(link.trained) || !is_known(link.most)) continue;
    ++known;
    if (link.trained->width >= link.most->width && (end.idles || link.trained->gts >= link.most->gts)) {
      ++full;
      continue;
    }
    check.add({"pcie-degraded",
               fmt::format("the PCIe link of {} trained to {}, below its {}", end.name, figures_of(*link.trained),
                           figures_of(*link.most)),
               slot_remedy(bus, "power the machine off and reseat the card")});
  }
  find_narrow_gpus(context.machine(), check);
  for (const PortWarning& warning : context.warnings) {
    if (warning.code != "nic-pcie-narrow") continue;
    check.add({std::string(warning.code), warning.text, slot_remedy(warning.port->nic->bus, warning.remedy)});
  }
  if (ends.empty()) return check.conclude(Status::skipped, "no GPU or rail is on PCIe");
  if (known == 0) return check.conclude(Status::unknown, fmt::format("how the links trained is {}", kNotRecorded));
  check.conclude(known == ends.size() ? Status::ok : Status::unknown,
                 fmt::format("{} of {} known to have trained in full", full, counted(ends.size(), "link")));
}

}  // namespace railyard::doctor
