#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "tools/report/doctor_report.hpp"
#include "tools/report/table.hpp"

namespace railyard {
namespace {

using doctor::Check;
using doctor::Report;

constexpr std::size_t kMostFindingsOfACode = 4;
constexpr std::size_t kMostNames = 4;
constexpr std::size_t kMostMatrices = 3;

/// Distinct texts in order of first appearance, each with the machines that it applies to.
class GroupedTexts {
 public:
  void add(const std::string& text, const std::string& owner) {
    const auto [entry, is_new] = index_.try_emplace(text, entries.size());
    if (is_new) entries.emplace_back(text, std::vector<std::string>{});
    entries[entry->second].second.push_back(owner);
  }

  std::vector<std::pair<std::string, std::vector<std::string>>> entries;

 private:
  std::map<std::string, std::size_t> index_;
};

std::string some_of(const std::vector<std::string>& names) {
  const std::size_t shown = std::min(names.size(), kMostNames);
  return printable(fmt::format("{}{}", fmt::join(names.begin(), names.begin() + shown, ", "),
                               shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : ""));
}

/// With several machines, each row shows the one with the worst result.
std::string checks_table(const Report& report) {
  Table table({"Check", "Result", "Summary"});
  for (std::size_t i = 0; i < report.machines.front().checks.size(); ++i) {
    const auto status_of = [&](const doctor::Diagnosis& machine) { return machine.checks[i].status; };
    const doctor::Diagnosis& worst = *std::ranges::max_element(report.machines, {}, status_of);
    const Check& check = worst.checks[i];
    const bool all_alike = std::ranges::all_of(report.machines, [&](const doctor::Diagnosis& machine) {
      return status_of(machine) == check.status && machine.checks[i].summary == check.summary;
    });
    table.add({check.name, std::string(to_string(check.status)), (all_alike ? "" : worst.host + ": ") + check.summary});
  }
  for (const Check& check : report.between.checks)
    table.add({check.name, std::string(to_string(check.status)), check.summary});
  return table.text();
}

std::string matrix_of(const std::vector<doctor::Probe>& probes) {
  Table::Row header{""};
  std::vector<Table::Row> rows;
  for (const doctor::Probe& probe : probes) {
    if (rows.empty() || rows.back().front() != probe.from.name) rows.push_back({probe.from.name});
    if (rows.size() == 1) header.push_back(probe.to.name);
    rows.back().emplace_back(to_string(probe.outcome));
  }
  Table table(header);
  for (Table::Row& row : rows) table.add(std::move(row));
  return table.text();
}

std::string matrices(const Report& report) {
  GroupedTexts grouped;
  for (const doctor::MachinePair& machine_pair : report.machine_pairs) {
    if (!machine_pair.probes.empty())
      grouped.add(matrix_of(machine_pair.probes), machine_pair.from + " to " + machine_pair.to);
  }
  std::string text;
  for (const auto& [matrix, pairs] :
       std::span(grouped.entries).first(std::min(grouped.entries.size(), kMostMatrices))) {
    text += fmt::format("\nFrom the rows' rails to the columns', {}:\n{}", some_of(pairs), matrix);
  }
  if (grouped.entries.size() > kMostMatrices) text += "Other pairs of machines differ; --format json lists all.\n";
  return text;
}

std::string findings_text(const Report& report) {
  std::vector<std::string> codes;
  std::map<std::string, GroupedTexts> by_code;
  const auto collect = [&](const doctor::Diagnosis& diagnosis) {
    for (const Check& check : diagnosis.checks) {
      for (const auto& [code, message, remedy] : check.findings) {
        if (!by_code.contains(code)) codes.push_back(code);
        by_code[code].add(printable(message) + "\n  fix: " + printable(remedy), diagnosis.host);
      }
    }
  };
  std::ranges::for_each(report.machines, collect);
  collect(report.between);
  std::string text;
  for (const std::string& code : codes) {
    const auto& entries = by_code[code].entries;
    for (const auto& [finding, hosts] : std::span(entries).first(std::min(entries.size(), kMostFindingsOfACode))) {
      const bool names_hosts = report.machines.size() > 1 && !hosts.front().empty();
      text += fmt::format("[{}] {}{}\n", code, names_hosts ? "on " + some_of(hosts) + ", " : "", finding);
    }
    if (entries.size() > kMostFindingsOfACode) {
      text += fmt::format("[{}] and {} more; --format json lists all\n", code, entries.size() - kMostFindingsOfACode);
    }
  }
  return text;
}

std::string verdict_of(const Report& report) {
  std::vector<std::string> hosts;
  std::size_t unknown = std::ranges::count(report.between.checks, doctor::Status::unknown, &Check::status);
  for (const doctor::Diagnosis& machine : report.machines) {
    hosts.push_back(machine.host);
    unknown += std::ranges::count(machine.checks, doctor::Status::unknown, &Check::status);
  }
  const std::size_t found = report.finding_count();
  return fmt::format("{}: {} finding{}{}.\n", some_of(hosts), found == 0 ? "no" : std::to_string(found),
                     found == 1 ? "" : "s",
                     unknown == 0 ? "" : fmt::format("; {} of the checks could not tell", unknown));
}

}  // namespace

std::string doctor_text(const Report& report) {
  const std::string findings = findings_text(report);
  return checks_table(report) + matrices(report) + (findings.empty() ? "" : '\n' + findings) + '\n' +
         verdict_of(report);
}

}  // namespace railyard
