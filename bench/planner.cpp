// How planning grows with the job and with the machine. Exits with 1 if it grows faster than docs/performance.md says.

#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <numeric>

#include "plan/plan.hpp"

namespace railyard {
namespace {

constexpr int kRounds = 7;
constexpr double kMostJobGrowth = 16;  // For ten times the work; only the small job fits in the cache.
constexpr long kMostMebibytes = 256;
constexpr double kMostMachineGrowth = 8 * 8 * 8;  // A matching is cubic.
constexpr double kMostGrowthFor16TimesTheRoutes = 25;
constexpr double kMostMillisecondsForAllRoutes = 3000;

struct Shape {
  std::string_view name;
  int nics = 1;       // For each GPU.
  bool flat = false;  // The hard case for the matching: every NIC is in every GPU's tier, and there are four speeds.
  bool subnet_per_port = false;  // Else one for each rail.
  bool all_routes = false;       // Else those of PE 0.
};

struct Size {
  int hosts;
  int gpus;
};

BusId address(int slot, int bus) { return {static_cast<std::uint32_t>(slot), static_cast<std::uint8_t>(bus)}; }

Port roce_port(int host, int rail, double gbps, bool own_subnet) {
  Port port{.link = LinkLayer::ethernet, .gbps = gbps};
  const int number = rail << 13 | (host + 1) << 1;
  const std::string ipv4 = fmt::format("10.{}.{}.{}", number >> 16, number >> 8 & 255, number & 255);
  for (const std::string& text : {fmt::format("fe80::{:x}:{:x}", host, rail), ipv4}) {
    for (const GidType type : {GidType::roce_v1, GidType::roce_v2}) {
      port.gids.push_back({static_cast<int>(port.gids.size()), type, *parse_gid(text), own_subnet ? 31 : 19, "eth0"});
    }
  }
  return port;
}

// All GPUs are linked.
Machine make_machine(int host, int gpus, const Shape& shape) {
  Machine machine{.host = fmt::format("node{}", host), .cpu = {"x86_64", "amd"}};
  for (int id = 0; id < 2; ++id) {
    NumaNode& node = machine.numa.emplace_back(NumaNode{id, CpuSet(96)});
    std::iota(node.cpus.begin(), node.cpus.end(), 96 * id);
  }
  for (int i = 0; i < gpus; ++i) {
    const int numa = shape.flat ? 0 : 2 * i / gpus;
    const std::vector<BusId> bridges(shape.flat ? 0 : 1, address(i, 1));
    Gpu& gpu = machine.gpus.emplace_back(Gpu{address(i, 2), numa, bridges, "gfx942", PcieLink{32, 16}});
    for (int other = 0; other < gpus; ++other) {
      if (other != i) gpu.links.push_back({GpuLinkType::xgmi, address(other, 2)});
    }
    const double gbps = shape.flat ? 400 >> (i % 4) : 400;
    for (int n = 0; n < shape.nics; ++n) {
      const int rail = i * shape.nics + n;
      machine.nics.push_back({fmt::format("mlx5_{}", rail),
                              address(i, 3 + n),
                              numa,
                              bridges,
                              PcieLink{32, 16},
                              true,
                              {roce_port(host, rail, gbps, shape.subnet_per_port)}});
    }
  }
  return machine;
}

// The processor time for all that PE 0 asks of the planner at init, or for all that `railyard plan` does.
double milliseconds_to_plan(Size size, const Shape& shape) {
  malloc_trim(0);  // Else only the large job pays for page faults.
  std::vector<Machine> machines;
  machines.reserve(size.hosts);
  for (int host = 0; host < size.hosts; ++host) machines.push_back(make_machine(host, size.gpus, shape));
  std::vector<PePlace> places = place_pes(machines);

  const std::clock_t start = std::clock();
  const Plan made = plan(std::move(machines), std::move(places), {});
  for (int from = 0; from < (shape.all_routes ? made.pe_count() : 1); ++from) {
    made.pe(from);
    for (int to = from; to < made.pe_count(); ++to) made.route(from, to);
  }
  made.warnings(shape.all_routes ? std::nullopt : std::optional(0));
  return 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

// Prints and returns the median time for each size. The sizes alternate, so that all see the same noise.
std::vector<double> measure(const std::vector<Size>& sizes, const Shape& shape) {
  std::vector<std::vector<double>> times(sizes.size());
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < sizes.size(); ++i) times[i].push_back(milliseconds_to_plan(sizes[i], shape));
  }
  fmt::print("{}\n", shape.name);
  std::vector<double> medians;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    std::ranges::sort(times[i]);
    medians.push_back(times[i][kRounds / 2]);
    fmt::print("{:6} machines of {:3} GPUs {:9.2f} ms\n", sizes[i].hosts, sizes[i].gpus, medians.back());
  }
  return medians;
}

bool compare(Size small, Size large, const Shape& shape, double most) {
  const std::vector<double> times = measure({small, large}, shape);
  fmt::print("       ratio {:.1f}, at most {:g}\n", times[1] / times[0], most);
  return times[1] / times[0] <= most;
}

bool limit(Size size, const Shape& shape, double most) {
  const double time = measure({size}, shape).front();
  fmt::print("       under {:g} ms\n", most);
  return time < most;
}

}  // namespace
}  // namespace railyard

int main() {
  using namespace railyard;
  const Shape railed{.name = "one PE; a NIC for each GPU"};
  bool passed = compare({205, 8}, {2048, 8}, railed, kMostJobGrowth);
  passed &= compare({2, 8}, {2, 64}, railed, kMostMachineGrowth);
  passed &= compare({2, 8}, {2, 64}, {.name = "one PE; no switches, four speeds", .flat = true}, kMostMachineGrowth);
  for (const Shape& shape :
       {Shape{.name = "all PEs; four NICs for each GPU, a subnet for each rail", .nics = 4, .all_routes = true},
        Shape{.name = "all PEs; four NICs for each GPU, a /31 for each port",
              .nics = 4,
              .subnet_per_port = true,
              .all_routes = true}}) {
    passed &= compare({2, 32}, {2, 128}, shape, kMostGrowthFor16TimesTheRoutes);
    passed &= limit({128, 8}, shape, kMostMillisecondsForAllRoutes);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("peak memory {} MiB, under {}\n", usage.ru_maxrss / 1024, kMostMebibytes);
  return passed && usage.ru_maxrss / 1024 < kMostMebibytes ? 0 : 1;
}
