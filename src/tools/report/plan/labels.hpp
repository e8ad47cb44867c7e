#pragma once

#include <ranges>
#include <string>

#include "plan/paths/graph.hpp"
#include "plan/plan.hpp"

// What the reports of a plan have in common.
namespace railyard {

/// One PE, or all.
inline auto pes_shown(const Plan& plan, std::optional<int> pe) {
  return std::views::iota(pe.value_or(0), pe ? *pe + 1 : plan.pe_count());
}

/// "mlx5_0", or "mlx5_0:2" for any port but the first.
std::string port_label(const std::string& nic, int port);

/// As in "mlx5_0 GID 3 -> mlx5_1 GID 5".
std::string describe(const RailPair& pair);

/// As in "PIX, 3 hops, 24 GB/s".
std::string describe(const Path& path);

}  // namespace railyard
