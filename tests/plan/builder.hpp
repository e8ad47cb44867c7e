#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "plan/plan.hpp"

// Machines by hand. A device or a switch is named by its bus number.
namespace railyard::test {

inline BusId at(int bus, int function = 0) {
  return {.bus = static_cast<std::uint8_t>(bus), .function = static_cast<std::uint8_t>(function)};
}

/// NUMA node n has the CPUs 16n to 16n + 15.
Machine machine(int numa_nodes = 2, std::string cpu_vendor = "amd");

/// The reference lasts until the next device is added. A NIC has one InfiniBand port.
Gpu& add_gpu(Machine& machine, int bus, std::optional<int> numa = 0, const std::vector<int>& switches = {});
Nic& add_nic(Machine& machine, std::string name, int bus, std::optional<int> numa = 0,
             const std::vector<int>& switches = {}, double gbps = 400);

/// GPUs by their indices in Machine::gpus.
void link(Machine& machine, int a, int b, int count = 1, GpuLinkType type = GpuLinkType::xgmi);

/// Makes the NIC's port RoCE, with a v1 and a v2 row for each address, as in "192.0.2.1/24".
Port& roce(Nic& nic, const std::vector<std::string>& addresses);

/// GPU i and NIC "rail<i>" under switch i, half of them on each of two NUMA nodes. GPU i is at bus 0x10 * (i + 1) + 2.
Machine railed_machine(int gpus, std::string cpu_vendor = "amd");

/// The same with RoCE, and rail i in the subnet 198.18.i.0/24.
Machine subnet_railed_machine(int gpus, int host);

/// One PE for each GPU. Settings are named without RAILYARD_.
Plan plan_of(const std::vector<Machine>& machines, const Environment& settings = {});
Settings settings_of(const Environment& settings);

/// Each PE's rails, as in "a+b:2".
std::vector<std::string> rails_of(const Plan& plan);

/// As in "a/3>b/5", with each end's GID index if it has one.
std::string pair_of(const RailPair& pair);

std::vector<std::string> warning_codes(const Plan& plan);

/// Matches a call that throws an Error of this kind, whose text matches the expression.
inline auto fails(ErrorKind kind, const std::string& pattern) {
  return testing::Throws<Error>(testing::AllOf(testing::Property(&Error::kind, kind),
                                               testing::Property(&Error::what, testing::ContainsRegex(pattern))));
}

}  // namespace railyard::test
