#pragma once

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "plan/plan.hpp"

// Given `pe`, each report covers only that PE and the routes from it.
namespace railyard {

/// Writes as it goes, so that a large plan is never held whole.
void write_plan_json(std::ostream& out, const Plan& plan, std::optional<int> pe, const std::vector<Warning>& warnings);

std::string plan_text(const Plan& plan, std::optional<int> pe);

/// One line for each GPU and port: its path to every GPU, CPU and port.
std::string path_dump(const Plan& plan, std::optional<int> pe);

/// The route, what was rejected, and the advice. Where there is no route, it says so instead of throwing.
std::string explain_route(const Plan& plan, int from, int to);

enum class Library { nccl, rocshmem, nvshmem };

struct Export {
  std::string script;             ///< For a POSIX shell. It repeats the warnings as comments.
  std::vector<Warning> warnings;  ///< Where the library will not do as the plan says.
};

/// Gives another library the plan's NICs and GIDs.
Export export_settings(const Plan& plan, Library library, std::optional<int> pe);

}  // namespace railyard
