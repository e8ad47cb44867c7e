#include "topology/model/coherent_gpus.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace railyard {
namespace {

// A Grace has ten links, which two Blackwells share.
constexpr int kC2cLinksOfHopper = 10;
constexpr int kC2cLinksOfBlackwell = 5;

}  // namespace

int c2c_links_of_model(std::string_view model) {
  const std::string name = lowercase(model);
  const std::vector<std::string_view> words = split(name, " []/-_");
  const auto is_named = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  if (is_named("gh200")) return kC2cLinksOfHopper;
  return is_named("gb200") || is_named("gb300") ? kC2cLinksOfBlackwell : 0;
}

void identify_coherent(Gpu& gpu, const PciIdentity& id) {
  // The ids are those of Linux's nvgrace-gpu driver.
  constexpr std::array<std::uint16_t, 3> kGraceHopper{0x2342, 0x2345, 0x2348};
  constexpr std::array<std::uint16_t, 2> kGraceBlackwell{0x2941, 0x31c2};
  const auto is_among = [&](const auto& devices) {
    return gpu.vendor == GpuVendor::nvidia && std::ranges::count(devices, id.device) > 0;
  };
  gpu.integrated |= id.vendor == kMi300aIdentity.vendor && id.device == kMi300aIdentity.device;
  const int links = is_among(kGraceHopper)      ? kC2cLinksOfHopper
                    : is_among(kGraceBlackwell) ? kC2cLinksOfBlackwell
                                                : c2c_links_of_model(gpu.model);
  if (links == 0) return;
  for (GpuLink& link : gpu.links) {
    if (link.to_cpu) link.type = GpuLinkType::c2c;
  }
  if (std::ranges::none_of(gpu.links, &GpuLink::to_cpu)) {
    gpu.links.push_back({.type = GpuLinkType::c2c, .count = links, .to_cpu = true});
  }
}

}  // namespace railyard
