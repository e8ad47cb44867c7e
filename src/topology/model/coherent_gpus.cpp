#include "topology/model/coherent_gpus.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace railyard {

void identify_coherent(Gpu& gpu, const PciIdentity& id) {
  // The ids are those of Linux's nvgrace-gpu driver.
  constexpr std::array<std::uint16_t, 3> kGraceHopper{0x2342, 0x2345, 0x2348};
  constexpr std::array<std::uint16_t, 2> kGraceBlackwell{0x2941, 0x31c2};
  const std::string model = lowercase(gpu.model);
  const std::vector<std::string_view> words = split(model, " []/-_");
  const auto is_named = [&](std::string_view name) { return std::ranges::count(words, name) > 0; };
  const auto is_among = [&](const auto& devices) {
    return gpu.vendor == GpuVendor::nvidia && std::ranges::count(devices, id.device) > 0;
  };
  gpu.integrated |= id.vendor == kMi300aIdentity.vendor && id.device == kMi300aIdentity.device;
  const bool is_hopper = is_named("gh200") || is_among(kGraceHopper);
  if (!is_hopper && !is_named("gb200") && !is_named("gb300") && !is_among(kGraceBlackwell)) return;
  for (GpuLink& link : gpu.links) {
    if (link.to_cpu) link.type = GpuLinkType::c2c;
  }
  // A Grace has ten links, which two Blackwells share.
  if (std::ranges::none_of(gpu.links, &GpuLink::to_cpu)) {
    gpu.links.push_back({.type = GpuLinkType::c2c, .count = is_hopper ? 10 : 5, .to_cpu = true});
  }
}

}  // namespace railyard
