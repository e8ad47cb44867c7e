// Whether each GPU is there, and has the NVLinks or XGMI links and the link domain that like GPUs have.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "plan/advice/lost_links.hpp"
#include "tools/doctor/checks.hpp"

namespace railyard::doctor {

void check_gpu_links(const CheckContext& context, Check& check) {
  for (const char* code : {"gpu-lost", "gpu-links-lost", "link-domain-missing"}) context.add_gpu_findings(code, check);
  const std::vector<Gpu>& gpus = context.machine().gpus;
  std::vector<long> counts;
  std::vector<BusId> hidden;
  for (const Gpu& gpu : gpus) {
    if (is_hidden_by_driver(gpu, context.machine())) {
      hidden.push_back(gpu.bus);
    } else {
      counts.push_back(count_peer_links(gpu));
    }
  }
  if (gpus.size() < 2) return check.conclude(Status::skipped, "fewer than two GPUs");
  const auto [low, high] = std::ranges::minmax(counts);
  const std::string summary = high == 0
                                  ? "no link between GPUs is listed"
                                  : fmt::format("{}{} on each of {}", low == high ? "" : fmt::format("{} to ", low),
                                                counted(high, "link"), counted(counts.size(), "GPU"));
  if (!hidden.empty()) {
    return check.conclude(
        Status::unknown,
        fmt::format("{}; the driver does not show GPU {}{}, which may be another container's or have failed", summary,
                    to_string(hidden.front()),
                    hidden.size() > 1 ? fmt::format(" and {} more", hidden.size() - 1) : ""));
  }
  if (low != high && !std::ranges::all_of(gpus, has_known_model))
    return check.conclude(Status::unknown, summary + ", whose models are not known");
  check.conclude(high == 0 ? Status::skipped : Status::ok, summary);
}

}  // namespace railyard::doctor
