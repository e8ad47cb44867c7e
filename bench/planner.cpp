// How planning grows with the job and with the machine. Exits with 1 if it grows faster than docs/planning.md says.

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <numeric>

#include "plan/plan.hpp"

namespace railyard {
namespace {

constexpr int kRounds = 7;
constexpr double kMostJobGrowth = 12;
constexpr long kMostMebibytes = 256;
constexpr double kMostMachineGrowth = 8 * 8 * 8;  // A matching is cubic.

BusId address(int slot, int bus) { return {static_cast<std::uint32_t>(slot), static_cast<std::uint8_t>(bus)}; }

Port roce_port(int host, int rail, double gbps) {
  Port port{.link = LinkLayer::ethernet, .gbps = gbps};
  for (const std::string& text :
       {fmt::format("fe80::{:x}:{:x}", host, rail), fmt::format("10.{}.{}.{}", rail, host / 250, host % 250 + 1)}) {
    for (const GidType type : {GidType::roce_v1, GidType::roce_v2}) {
      port.gids.push_back({static_cast<int>(port.gids.size()), type, *parse_gid(text), 16, "eth0"});
    }
  }
  return port;
}

// All GPUs are linked, and each rail is a subnet. A flat machine is the hard case: every NIC is in every GPU's tier,
// and there are four speeds.
Machine make_machine(int host, int gpus, bool flat) {
  Machine machine{.host = fmt::format("node{}", host), .cpu = {"x86_64", "amd"}};
  for (int id = 0; id < 2; ++id) {
    NumaNode& node = machine.numa.emplace_back(NumaNode{id, CpuSet(96)});
    std::iota(node.cpus.begin(), node.cpus.end(), 96 * id);
  }
  for (int i = 0; i < gpus; ++i) {
    const int numa = flat ? 0 : 2 * i / gpus;
    const std::vector<BusId> bridges(flat ? 0 : 1, address(i, 1));
    Gpu& gpu = machine.gpus.emplace_back(Gpu{address(i, 2), numa, bridges, "gfx942", PcieLink{32, 16}});
    for (int other = 0; other < gpus; ++other) {
      if (other != i) gpu.links.push_back({GpuLinkType::xgmi, address(other, 2)});
    }
    const double gbps = flat ? 400 >> (i % 4) : 400;
    machine.nics.push_back(
        {fmt::format("mlx5_{}", i), address(i, 3), numa, bridges, PcieLink{32, 16}, true, {roce_port(host, i, gbps)}});
  }
  return machine;
}

// The processor time for all that PE 0 asks of the planner at init.
double milliseconds_to_plan(int hosts, int gpus, bool flat) {
  std::vector<Machine> machines;
  machines.reserve(hosts);
  for (int host = 0; host < hosts; ++host) machines.push_back(make_machine(host, gpus, flat));
  std::vector<PePlace> places = place_pes(machines);

  const std::clock_t start = std::clock();
  const Plan made = plan(std::move(machines), std::move(places), {});
  made.pe(0);
  for (int to = 0; to < made.pe_count(); ++to) made.route(0, to);
  made.warnings(0);
  return 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

struct Size {
  int hosts;
  int gpus;
};

// The two sizes alternate, so that both see the same noise.
bool compare(Size small, Size large, bool flat, double most) {
  std::vector<double> small_times;
  std::vector<double> large_times;
  for (int round = 0; round < kRounds; ++round) {
    small_times.push_back(milliseconds_to_plan(small.hosts, small.gpus, flat));
    large_times.push_back(milliseconds_to_plan(large.hosts, large.gpus, flat));
  }
  const auto report = [&](Size size, std::vector<double>& times) {
    std::ranges::sort(times);
    fmt::print("{:5} {} machines of {:2} GPUs and NICs {:9.2f} ms\n", size.hosts, flat ? "flat  " : "railed", size.gpus,
               times[kRounds / 2]);
    return times[kRounds / 2];
  };
  const double small_median = report(small, small_times);
  const double ratio = report(large, large_times) / small_median;
  fmt::print("      ratio {:.1f}, at most {:g}\n", ratio, most);
  return ratio <= most;
}

}  // namespace
}  // namespace railyard

int main() {
  using namespace railyard;
  bool passed = compare({205, 8}, {2048, 8}, false, kMostJobGrowth);
  passed &= compare({2, 8}, {2, 64}, false, kMostMachineGrowth);
  passed &= compare({2, 8}, {2, 64}, true, kMostMachineGrowth);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("peak memory {} MiB, under {}\n", usage.ru_maxrss / 1024, kMostMebibytes);
  return passed && usage.ru_maxrss / 1024 < kMostMebibytes ? 0 : 1;
}
