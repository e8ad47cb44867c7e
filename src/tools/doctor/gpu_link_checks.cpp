// Whether each GPU has the NVLinks or XGMI links that its like siblings have.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "plan/advice/lost_links.hpp"
#include "tools/doctor/checks.hpp"

namespace railyard::doctor {

void check_gpu_links(const CheckContext& context, Check& check) {
  const std::vector<Gpu>& gpus = context.machine().gpus;
  if (gpus.size() < 2) return check.conclude(Status::skipped, "fewer than two GPUs");
  const auto [fewest, most] = std::ranges::minmax_element(gpus, {}, count_peer_links);
  const long low = count_peer_links(*fewest);
  const long high = count_peer_links(*most);
  if (high == 0) return check.conclude(Status::skipped, "no link between GPUs is listed");
  context.add_gpu_findings("gpu-links-lost", check);
  check.conclude(Status::ok, fmt::format("{}{} on each of {}", low == high ? "" : fmt::format("{} to ", low),
                                         counted(high, "link"), counted(gpus.size(), "GPU")));
}

}  // namespace railyard::doctor
