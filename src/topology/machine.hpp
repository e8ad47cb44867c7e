#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace railyard {

/// A full PCI address.
struct BusId {
  std::uint32_t domain = 0;
  std::uint8_t bus = 0;
  std::uint8_t device = 0;
  std::uint8_t function = 0;

  auto operator<=>(const BusId&) const = default;
};

/// As in "0000:0c:00.0".
std::string to_string(const BusId& id);
std::optional<BusId> parse_bus_id(std::string_view text);

/// The operating system's numbers of some logical CPUs, ascending.
using CpuSet = std::vector<int>;

struct NumaNode {
  int id = 0;
  CpuSet cpus;
};

struct PcieLink {
  double gts = 0;
  int width = 0;
};

enum class GpuLinkType { xgmi, nvlink };

struct GpuLink {
  GpuLinkType type = GpuLinkType::xgmi;
  std::optional<BusId> to;  ///< Absent for a link to a switch.
  int count = 1;
};

struct Gpu {
  BusId bus;
  std::optional<int> numa;
  std::vector<BusId> bridges;  ///< The PCIe switch ports above it, top first, without the root port.
  std::string arch;
  std::optional<PcieLink> pcie;
  std::vector<GpuLink> links;
  std::vector<BusId> no_peer_access;
};

enum class GidType { ib, roce_v1, roce_v2 };

struct Gid {
  int index = 0;
  GidType type = GidType::roce_v2;
  std::array<std::uint8_t, 16> address{};
  std::optional<int> prefix;  ///< In bits of the address's own family.
  std::string netdev;
};

enum class LinkLayer { ethernet, infiniband };

struct Port {
  int number = 1;
  bool active = true;
  std::optional<LinkLayer> link;
  std::optional<double> gbps;
  std::vector<Gid> gids;
};

struct Nic {
  std::string name;
  std::optional<BusId> bus;
  std::optional<int> numa;
  std::vector<BusId> bridges;
  std::optional<PcieLink> pcie;
  bool usable = true;
  std::vector<Port> ports;
};

struct Machine {
  std::string host;
  std::vector<NumaNode> numa;
  std::vector<Gpu> gpus;  ///< In PCI order.
  std::vector<Nic> nics;
};

}  // namespace railyard
