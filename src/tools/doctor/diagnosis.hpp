#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "topology/formats/snapshot.hpp"

namespace railyard::doctor {

/// Something that keeps jobs from their full speed.
struct Finding {
  std::string code;
  std::string message;
  std::string remedy;
};

/// Worst last. A check is skipped if it does not apply to this machine or these settings.
enum class Status { skipped, ok, unknown, problem };

std::string_view to_string(Status status);

struct Check {
  std::string name;
  Status status = Status::ok;
  std::string summary;  ///< What it saw, or why it cannot tell.
  std::vector<Finding> findings;

  /// Ignores a finding whose message is already there.
  void add(Finding finding);

  /// Sets the summary, and the status unless there is a finding.
  void conclude(Status verdict, std::string text);
};

struct Diagnosis {
  std::string host;
  std::vector<Check> checks;
};

/// Runs every check of each machine. GPUs in link domains are also compared between machines. A pure function.
std::vector<Diagnosis> diagnose(std::span<const Snapshot> machines, const Settings& settings);

/// Drops the findings that have one of these codes.
void ignore(Diagnosis& diagnosis, const std::vector<std::string>& codes);

std::span<const std::string_view> finding_codes();

}  // namespace railyard::doctor
