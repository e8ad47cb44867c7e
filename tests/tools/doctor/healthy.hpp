#pragma once

#include <fmt/core.h>

#include "topology/formats/snapshot.hpp"

namespace railyard::test {

/// Four GPUs on two NUMA nodes, a management NIC and an uncabled spare. GPU i and NIC "rail<i>" share switch i, whose
/// buses are 0x10 * (i + 1) and up. Each rail is a subnet.
inline Snapshot healthy_machine(int host = 1) {
  Snapshot made{{.host = fmt::format("node{}", host), .numa = {{0, {0, 1}}, {1, {2, 3}}}, .cpu = {"x86_64", "amd"}},
                {.locked_kib = Condition::kUnlimited,
                 .ipc_lock = false,
                 .numa_balancing = false,
                 .peer_memory = false,
                 .dma_buf = true,
                 .cpus = {0, 1, 2, 3}}};
  const PcieLink full{32, 16};
  const auto at = [](int bus) { return BusId{.bus = static_cast<std::uint8_t>(bus)}; };
  const auto port = [&](int subnet, double gbps) {
    const std::string netdev = fmt::format("eth{}", subnet);
    return Port{1,
                true,
                LinkLayer::ethernet,
                gbps,
                {{0, GidType::roce_v2, *parse_gid(fmt::format("fe80::{}:{}", host, subnet)), 64, netdev},
                 {1, GidType::roce_v2, *parse_gid(fmt::format("198.18.{}.{}", subnet, host)), 24, netdev}},
                4096};
  };
  for (int i = 0; i < 4; ++i) {
    const int top = 0x10 * (i + 1);
    made.machine.gpus.push_back({.bus = at(top + 3),
                                 .numa = i / 2,
                                 .bridges = {at(top + 1)},
                                 .arch = "sm_90",
                                 .pcie = full,
                                 .links = {{.type = GpuLinkType::nvlink, .count = 18}},
                                 .vendor = GpuVendor::nvidia});
    made.machine.nics.push_back(
        {fmt::format("rail{}", i), at(top + 4), i / 2, {at(top + 1)}, full, true, {port(i, 400)}});
    made.condition.devices.push_back({at(top + 1), full, full});
    for (const int below : {3, 4})
      made.condition.devices.push_back({at(top + below), full, full, std::vector<BusId>{}, Iommu::passthrough});
    made.condition.nics.push_back({.name = made.machine.nics.back().name, .dma_buf = true});
  }
  made.machine.nics.push_back({"manage", at(0x50), 0, {}, PcieLink{8, 8}, true, {port(8, 25)}});
  made.machine.nics.back().ports[0].mtu = 1024;
  made.machine.nics.push_back({"spare", at(0x60), 1, {}, full, true, {{1, false, LinkLayer::ethernet}}});
  return made;
}

}  // namespace railyard::test
