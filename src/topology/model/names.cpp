#include "topology/model/names.hpp"

#include <array>

#include "base/text.hpp"

namespace railyard {
namespace {

constexpr std::uint16_t kAmd = 0x1002;
constexpr std::uint16_t kNvidia = 0x10de;
constexpr std::uint16_t kAmazon = 0x1d0f;
constexpr std::uint16_t kCray = 0x17db;
constexpr std::uint16_t kHpe = 0x1590;

struct KnownGpu {
  std::uint16_t vendor;
  std::uint16_t first_device;
  std::uint16_t last_device;
  std::string_view arch;
  std::string_view model;
};

// For files that give only PCI ids. On a live machine the driver's data overrides this.
constexpr std::array kKnownGpus{
    KnownGpu{kAmd, 0x66a0, 0x66af, "gfx906", "Vega 20"},
    KnownGpu{kAmd, 0x7388, 0x7390, "gfx908", "Instinct MI100"},
    KnownGpu{kAmd, 0x7408, 0x7410, "gfx90a", "Instinct MI200 series"},
    KnownGpu{kAmd, 0x74a0, 0x74bf, "gfx942", "Instinct MI300 series"},
    KnownGpu{kAmd, 0x75a0, 0x75bf, "gfx950", "Instinct MI350 series"},
    KnownGpu{kNvidia, 0x15f0, 0x15ff, "sm_60", "GP100"},
    KnownGpu{kNvidia, 0x1d80, 0x1dff, "sm_70", "GV100"},
    KnownGpu{kNvidia, 0x1e00, 0x1fff, "sm_75", "Turing"},
    KnownGpu{kNvidia, 0x2080, 0x20ff, "sm_80", "GA100"},
    KnownGpu{kNvidia, 0x2200, 0x223f, "sm_86", "GA102"},
    KnownGpu{kNvidia, 0x2300, 0x237f, "sm_90", "GH100"},
    KnownGpu{kNvidia, 0x2680, 0x28ff, "sm_89", "Ada"},
    KnownGpu{kNvidia, 0x2900, 0x297f, "sm_100", "GB100"},
    KnownGpu{kNvidia, 0x3180, 0x31ff, "sm_103", "GB110"},
};

}  // namespace

std::string cpu_arch_name(std::string_view text) {
  std::string name = lowercase(trim(text));
  if (name == "amd64" || name == "x86-64") return "x86_64";
  if (name == "arm64") return "aarch64";
  if (name == "ppc64le") return "ppc64";
  return name;
}

std::string cpu_vendor_name(std::string_view text) {
  std::string name = lowercase(trim(text));
  if (name == "authenticamd") return "amd";
  if (name == "genuineintel") return "intel";
  if (name == "centaurhauls" || name == "shanghai") return "zhaoxin";
  if (name == "hygongenuine") return "hygon";
  return name;
}

std::string gpu_arch_name(std::string_view text) {
  std::string name = lowercase(trim(text.substr(0, text.find(':'))));
  if (name.starts_with("sm") && !name.starts_with("sm_")) name.insert(2, "_");
  return name;
}

std::string guid_name(std::string_view text) {
  std::string digits = lowercase(trim(text));
  std::erase(digits, ':');
  return digits.find_first_not_of('0') == std::string::npos ? "" : digits;
}

bool has_gpu_class(const PciIdentity& id) { return id.kind >> 8 == 0x03 || id.kind >> 8 == 0x12; }

bool is_compute_gpu(const PciIdentity& id) {
  const bool is_bmc_vga = id.device == 0x515e || id.device == 0x4752;  // ATI ES1000 and Rage XL
  return has_gpu_class(id) && (id.vendor == kNvidia || (id.vendor == kAmd && !is_bmc_vga));
}

void identify(Gpu& gpu, const PciIdentity& id) {
  if (id.vendor == kAmd) gpu.vendor = GpuVendor::amd;
  if (id.vendor == kNvidia) gpu.vendor = GpuVendor::nvidia;
  for (const KnownGpu& known : kKnownGpus) {
    if (known.vendor != id.vendor || id.device < known.first_device || id.device > known.last_device) continue;
    if (gpu.arch.empty()) gpu.arch = known.arch;
    if (gpu.model.empty()) gpu.model = known.model;
  }
}

void identify(Nic& nic, const PciIdentity& id) {
  const bool is_efa = id.vendor == kAmazon && id.device >> 4 == 0xefa;
  if (!is_efa && !is_slingshot(id)) return;
  nic.api = NicApi::fabric;
  nic.provider = is_efa ? "efa" : "cxi";
}

bool is_slingshot(const PciIdentity& id) {
  return (id.vendor == kCray && id.device == 0x0501) || (id.vendor == kHpe && id.device == 0x0371);
}

}  // namespace railyard
