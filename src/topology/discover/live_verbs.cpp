#include <ifaddrs.h>
#include <infiniband/verbs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <map>
#include <memory>
#include <span>

#include "base/error.hpp"
#include "topology/discover/live_nics.hpp"
#include "topology/discover/open_fault.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {
namespace {

template <auto Free>
struct Release {
  void operator()(auto* resource) const { Free(resource); }
};

/// By interface and address.
using Prefixes = std::map<std::pair<std::string, GidAddress>, int>;

Prefixes interface_prefixes(Machine& machine) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) {
    warn(machine, fmt::format("cannot list the interfaces' addresses, so subnets are unknown: {}", errno_text(errno)));
    return {};
  }
  const std::unique_ptr<ifaddrs, Release<freeifaddrs>> owner(first);
  Prefixes prefixes;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_netmask == nullptr) continue;
    GidAddress address{};
    GidAddress mask{};
    if (entry->ifa_addr->sa_family == AF_INET) {
      address[10] = address[11] = 0xff;
      std::memcpy(&address[12], &reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr, 4);
      std::memcpy(mask.data(), &reinterpret_cast<const sockaddr_in*>(entry->ifa_netmask)->sin_addr, 4);
    } else if (entry->ifa_addr->sa_family == AF_INET6) {
      std::memcpy(address.data(), &reinterpret_cast<const sockaddr_in6*>(entry->ifa_addr)->sin6_addr, 16);
      std::memcpy(mask.data(), &reinterpret_cast<const sockaddr_in6*>(entry->ifa_netmask)->sin6_addr, 16);
    } else {
      continue;
    }
    int bits = 0;
    for (const std::uint8_t byte : mask) bits += std::popcount(byte);
    const std::string_view label = entry->ifa_name;  // A further IPv4 address may be labelled "eth0:1".
    prefixes[{std::string(label.substr(0, label.find(':'))), address}] = bits;
  }
  return prefixes;
}

std::optional<Gid> gid_of(const ibv_gid_entry& entry, const Prefixes& prefixes) {
  Gid gid{.index = static_cast<int>(entry.gid_index)};
  std::ranges::copy(entry.gid.raw, gid.address.begin());
  if (gid.address == GidAddress{} || gid.address == GidAddress{0xfe, 0x80}) return std::nullopt;
  switch (entry.gid_type) {
    case IBV_GID_TYPE_IB: gid.type = GidType::ib; break;
    case IBV_GID_TYPE_ROCE_V1: gid.type = GidType::roce_v1; break;
    case IBV_GID_TYPE_ROCE_V2: gid.type = GidType::roce_v2; break;
    default: return std::nullopt;
  }
  std::array<char, IF_NAMESIZE> name{};
  if (entry.ndev_ifindex != 0 && if_indextoname(entry.ndev_ifindex, name.data()) != nullptr) gid.netdev = name.data();
  if (const auto found = prefixes.find({gid.netdev, gid.address}); found != prefixes.end()) gid.prefix = found->second;
  return gid;
}

using OpenDevice = std::unique_ptr<ibv_context, Release<ibv_close_device>>;

/// Null if it does not open.
OpenDevice open_device(const std::string& name) {
  int count = 0;
  const std::unique_ptr<ibv_device*, Release<ibv_free_device_list>> list(ibv_get_device_list(&count));
  for (ibv_device* device : std::span(list.get(), list ? count : 0)) {
    if (name == ibv_get_device_name(device)) return OpenDevice(ibv_open_device(device));
  }
  return nullptr;
}

/// Returns 0 or an errno value.
int query(const OpenDevice& context, const Prefixes& prefixes, Nic& nic) {
  std::size_t rows = 0;
  for (Port& port : nic.ports) {
    ibv_port_attr attributes{};
    if (const int error = ibv_query_port(context.get(), port.number, &attributes); error != 0) return error;
    port.mtu = 128 << attributes.active_mtu;
    rows += attributes.gid_tbl_len;
  }
  if (rows == 0) return 0;
  // One call for the whole table; sysfs would take three files for each of some 256 rows a port.
  std::vector<ibv_gid_entry> table(rows);
  const ssize_t filled = ibv_query_gid_table(context.get(), table.data(), table.size(), 0);
  if (filled < 0) return static_cast<int>(-filled);
  for (const ibv_gid_entry& entry : std::span(table).first(filled)) {
    const auto port = std::ranges::find(nic.ports, static_cast<int>(entry.port_num), &Port::number);
    const auto gid = gid_of(entry, prefixes);
    if (gid && port != nic.ports.end()) port->gids.push_back(*gid);
  }
  return 0;
}

}  // namespace

void open_rdma_devices(Machine& machine) {
  const Prefixes prefixes = interface_prefixes(machine);
  std::vector<const Nic*> unopened;
  for (Nic& nic : machine.nics) {
    const OpenDevice context = open_device(nic.name);
    if (!context) {
      unopened.push_back(&nic);
    } else if (const int error = query(context, prefixes, nic); error != 0) {
      warn(machine, fmt::format("cannot read the ports of {}: {}; see the kernel's log", nic.name, errno_text(error)));
    } else {
      nic.usable = true;
    }
  }
  // A container sees every virtual function of a card, but may open only its own.
  const bool owns_a_function =
      std::ranges::any_of(machine.nics, [](const Nic& nic) { return nic.usable && nic.virtual_function; });
  for (const Nic* nic : unopened) {
    if (!owns_a_function || !nic->virtual_function) warn_of_unopened(machine, nic->name);
  }
}

bool has_verbs() { return true; }

std::optional<bool> supports_dma_buf(const std::string& nic) {
  const OpenDevice context = open_device(nic);
  const std::unique_ptr<ibv_pd, Release<ibv_dealloc_pd>> domain(context ? ibv_alloc_pd(context.get()) : nullptr);
  if (!domain) return std::nullopt;
  // The call must fail on descriptor -1, and errno then tells whether it is supported.
  const std::unique_ptr<ibv_mr, Release<ibv_dereg_mr>> region(ibv_reg_dmabuf_mr(domain.get(), 0, 0, 0, -1, 0));
  return region || (errno != EOPNOTSUPP && errno != EPROTONOSUPPORT);
}

}  // namespace railyard
