// The planner library.

#include <railyard/affinity.hpp>
#include <railyard/planner.hpp>

#include "check.h"

using namespace railyard::planner;

bool holds(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

int main() {
  Request request;
  request.inputs = {SNAPSHOT};
  request.nodes = 2;
  request.pes = 2;
  request.settings.emplace()["RAILYARD_CROSS_RAIL"] = "1";
  const Plan plan(request);
  CHECK(plan.pe_count() == 4 && plan.route(0, 0).via == "self" && plan.route(0, 1).via == "p2p");

  const Rail rail = plan.rails(1).at(0);
  CHECK(rail.nic == "mlx5_1" && rail.port == 1 && rail.path == "PIX" && rail.gdr);
  const Route route = plan.route(0, 2);
  CHECK(route.via == "verbs" && route.path == "NET" && !route.why.empty());
  const Connection connection = route.rails.at(0);
  CHECK(connection.nic == "mlx5_0" && connection.port == 1 && connection.gid_index == 3);
  CHECK(connection.peer_nic == "mlx5_0" && connection.peer_port == 1 && connection.peer_gid_index == 3);

  CHECK(holds(plan.json(), "\"routes\"") && holds(plan.json(1), "mlx5_1") && holds(plan.explain(0, 2), "mlx5_0"));
  for (const char* library : {"nccl", "rccl", "rocshmem", "nvshmem"})
    CHECK(holds(plan.settings_for(library, 0), "mlx5_0"));
  for (const char* format : {"text", "csv", "json", "nccl", "svg"}) CHECK(holds(plan.topology(0, format), "mlx5_0"));
  const railyard::Affinity bound = railyard::affinity(railyard::AffinityFormat::layout);
  CHECK(!bound.launcher.empty() && !bound.current.empty() && holds(bound.exists, "["));
  CHECK(holds(railyard::affinity(railyard::AffinityFormat::resource).exists, "socket"));
  try {
    plan.route(0, 4);
    CHECK(false);
  } catch (const railyard::Error& error) {
    CHECK(error.kind() == railyard::ErrorKind::usage);
  }
}
