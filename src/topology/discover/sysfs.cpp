#include "topology/discover/sysfs.hpp"

#include <algorithm>
#include <fstream>

#include "base/text.hpp"

namespace railyard {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLanes = 32;

template <class Number>
Number lesser_known(Number a, Number b) {
  return a == 0 || b == 0 ? std::max(a, b) : std::min(a, b);
}

}  // namespace

std::string Sysfs::text(const fs::path& file) const {
  std::ifstream stream(root_ / file);
  std::string line;
  std::getline(stream, line);
  return std::string(trim(line));
}

std::vector<std::string> Sysfs::names_in(const fs::path& folder) const {
  std::vector<std::string> names;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_ / folder, missing)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<BusId> Sysfs::pci_path(const fs::path& link) const {
  std::error_code missing;
  std::vector<BusId> path;
  for (const fs::path& part : fs::canonical(root_ / link, missing)) {
    if (const auto bus = parse_bus_id(part.native())) path.push_back(*bus);
  }
  return path;
}

std::optional<BusId> Sysfs::pci_device_behind(const fs::path& link) const {
  const std::vector<BusId> path = pci_path(link);
  return path.empty() ? std::nullopt : std::optional(path.back());
}

std::optional<int> Sysfs::numa_node(const BusId& device) const {
  const auto node = parse_number<int>(text(folder_of(device) / "numa_node"));
  return node >= 0 ? node : std::nullopt;
}

PcieLink Sysfs::link_figures(const BusId& device, const std::string& kind, bool is_nic) const {
  const std::string speed = text(folder_of(device) / (kind + "_link_speed"));
  std::string_view rest = speed;
  PcieLink link{take_number(rest).value_or(0),
                parse_number<int>(text(folder_of(device) / (kind + "_link_width"))).value_or(0)};
  // Cloud NICs and their ports report "Unknown" and 255 for a link of 16 GT/s x8.
  if (is_nic && speed.starts_with("Unknown")) link.gts = 16;
  if (link.width > kMostLanes) link.width = is_nic ? 8 : 0;
  return link;
}

std::optional<PcieLink> Sysfs::trained_link(const BusId& device) const {
  const PcieLink link = link_figures(device, "current", false);
  return link == PcieLink{} ? std::nullopt : std::optional(link);
}

std::optional<PcieLink> Sysfs::pcie_link(const BusId& device, const std::optional<BusId>& port, bool is_nic) const {
  const PcieLink below = link_figures(device, "max", is_nic);
  const PcieLink above = port ? link_figures(*port, "max", is_nic) : PcieLink{};
  const PcieLink link{lesser_known(below.gts, above.gts), lesser_known(below.width, above.width)};
  return link == PcieLink{} ? std::nullopt : std::optional(link);
}

}  // namespace railyard
