#include "topology/discover/live_nics.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "topology/model/names.hpp"

namespace railyard {
namespace {

namespace fs = std::filesystem;

const char* const kRdmaDevices = "class/infiniband";
const char* const kInterfaces = "class/net";

Port read_port(const Sysfs& sysfs, const fs::path& folder, int number) {
  Port port{.number = number, .active = sysfs.text(folder / "state").starts_with("4:")};
  const std::string link = sysfs.text(folder / "link_layer");
  if (link == "Ethernet") port.link = LinkLayer::ethernet;
  if (link == "InfiniBand") port.link = LinkLayer::infiniband;
  const std::string rate = sysfs.text(folder / "rate");
  std::string_view rest = rate;
  if (const auto gbps = take_number(rest); gbps > 0) port.gbps = gbps;
  const std::string lid = sysfs.text(folder / "lid");
  if (port.link == LinkLayer::infiniband && lid.starts_with("0x")) port.lid = parse_number<int>(lid.substr(2), 16);
  return port;
}

std::optional<double> speed_of_interface(const Sysfs& sysfs, const fs::path& folder) {
  const auto mbps = parse_number<int>(sysfs.text(folder / "speed"));
  return mbps > 0 ? std::optional(*mbps / 1e3) : std::nullopt;
}

void find_bond(const Sysfs& sysfs, const std::string& interface, Port& port) {
  constexpr std::string_view kLower = "lower_";
  const fs::path folder = fs::path(kInterfaces) / interface;
  const std::string members = sysfs.text(folder / "bonding/slaves");
  if (members.empty()) {
    for (const std::string& name : sysfs.names_in(folder)) {
      if (name.starts_with(kLower) && port.bond.empty()) find_bond(sysfs, name.substr(kLower.size()), port);
    }
    return;
  }
  for (const std::string_view member : split(members, " ")) port.bond.emplace_back(member);
  port.gbps = std::max(port.gbps, speed_of_interface(sysfs, folder));
}

}  // namespace

std::vector<ListedNic> list_rdma_devices(const Sysfs& sysfs) {
  std::vector<ListedNic> devices;
  for (const std::string& name : sysfs.names_in(kRdmaDevices)) {
    const fs::path folder = fs::path(kRdmaDevices) / name;
    Nic nic{.name = name, .usable = false, .guid = guid_name(sysfs.text(folder / "sys_image_guid"))};
    const std::string interface = sysfs.text(folder / "parent");
    if (interface.empty()) nic.bus = sysfs.pci_device_behind(folder / "device");
    nic.gdr = nic.bus.has_value();  // A software device (Soft-RoCE) copies with the CPU.
    nic.virtual_function = sysfs.pci_device_behind(folder / "device/physfn").has_value();
    // iWARP connects only through RDMA CM, which libfabric's verbs provider uses.
    if (sysfs.text(folder / "node_type").ends_with("RNIC")) {
      nic.api = NicApi::fabric;
      nic.provider = "verbs";
    }
    for (const std::string& port : sysfs.names_in(folder / "ports")) {
      if (const auto number = parse_number<int>(port))
        nic.ports.push_back(read_port(sysfs, folder / "ports" / port, *number));
    }
    const auto pci_device =
        interface.empty() ? nic.bus : sysfs.pci_device_behind(fs::path(kInterfaces) / interface / "device");
    devices.push_back({std::move(nic), pci_device});
  }
  return devices;
}

Nic describe_slingshot(const Sysfs& sysfs, const BusId& bus) {
  const fs::path folder = Sysfs::folder_of(bus);
  const std::vector<std::string> devices = sysfs.names_in(folder / "cxi");
  Nic nic{.bus = bus, .usable = !devices.empty(), .ports = {Port{}}};
  nic.name = devices.empty() ? "cxi-" + to_string(bus) : devices.front();
  std::ranges::replace(nic.name, ':', '-');  // A colon would start a port's number in RAILYARD_NICS.
  for (const std::string& interface : sysfs.names_in(folder / "net")) {
    nic.ports[0].active = sysfs.text(folder / "net" / interface / "operstate") != "down";
    nic.ports[0].gbps = speed_of_interface(sysfs, folder / "net" / interface);
  }
  return nic;
}

void find_bonds(const Sysfs& sysfs, Nic& nic) {
  for (Port& port : nic.ports) {
    for (const Gid& gid : port.gids) {
      if (port.bond.empty() && !gid.netdev.empty()) find_bond(sysfs, gid.netdev, port);
    }
  }
}

}  // namespace railyard
