#pragma once

#include <railyard/planner.hpp>

#include "plan/plan.hpp"
#include "tools/report/plan/plan_report.hpp"

namespace railyard {

constexpr int kMostMachines = 16384;
constexpr int kMostPesPerMachine = 1024;
constexpr int kMostPes = 1 << 18;

/// Listing all routes takes time quadratic in the number of PEs.
constexpr int kMostPesToList = 1024;

/// The plan for some files or for the live machine, as the tool and the library give it.
struct LoadedPlan {
  explicit LoadedPlan(const planner::Request& request);

  /// `notes`, then the plan's warnings. Throws if a route is missing, so call it before printing anything.
  std::vector<Warning> warnings(std::optional<int> pe) const;

  std::vector<Warning> notes;  ///< Warnings about the input files and settings.
  Plan plan;
};

/// Throws a usage error that lists the names.
Library parse_library(std::string_view name);

}  // namespace railyard
