#include "tools/doctor/job_check.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "tools/doctor/probe.hpp"
#include "topology/discover/discover.hpp"
#include "topology/discover/inspect.hpp"
#include "topology/formats/snapshot.hpp"

namespace railyard::doctor {
namespace {

/// The ranks on each machine. The first is its leader, which inspects it and runs its probes.
std::vector<std::vector<int>> ranks_by_machine(Bootstrap& job) {
  const auto identities = job.all_gather(fmt::format("{} {}", machine_identity(), job.host_group()));
  std::map<std::string_view, std::size_t> index_of;
  std::vector<std::vector<int>> machines;
  for (int rank = 0; rank < job.size(); ++rank) {
    const auto [entry, is_new] = index_of.try_emplace(identities[rank], machines.size());
    if (is_new) machines.emplace_back();
    machines[entry->second].push_back(rank);
  }
  return machines;
}

Snapshot snapshot_own_machine(const Bootstrap& job, const std::vector<int>& ranks, const std::vector<std::string>& cpus,
                              const Settings& settings) {
  Snapshot own{discover(settings)};
  if (job.host_group() != 0) own.machine.host += fmt::format("+{}", job.host_group());
  own.condition = inspect(own.machine);
  if (job.size() == 1) return own;
  std::set<int> together;
  for (const int rank : ranks)
    std::ranges::copy(vector_from_bytes<int>(cpus[rank]), std::inserter(together, together.end()));
  own.condition.cpus.assign(together.begin(), together.end());
  own.condition.every_gpu &= ranks.size() >= own.machine.gpus.size();
  return own;
}

std::vector<std::string> gather_at_root(Bootstrap& job, std::string mine) {
  std::vector<std::string> outgoing(job.size());
  outgoing[0] = std::move(mine);
  return job.all_to_all(std::move(outgoing));
}

/// One line for each probe in which this machine wrote: the Outcome's letter, then the reason.
std::string outcomes_of(const std::vector<ProbeBatch>& batches) {
  std::string lines;
  for (const ProbeBatch& batch : batches) {
    if (!batch.writes) continue;
    for (const Probe& probe : batch.probes) lines += static_cast<char>(probe.outcome) + probe.why + '\n';
  }
  return lines;
}

class JobChecker {
 public:
  JobChecker(Bootstrap& job, const Settings& settings)
      : job_(job), settings_(settings), ranks_(ranks_by_machine(job)) {}

  Report run() {
    const auto cpus = job_.all_gather(to_bytes(allowed_cpus()));
    const auto place = std::ranges::find(ranks_, job_.rank(), [](const auto& ranks) { return ranks.front(); });
    const int me = static_cast<int>(place - ranks_.begin());
    const bool is_leader = place != ranks_.end();
    const Snapshot own = is_leader ? snapshot_own_machine(job_, *place, cpus, settings_) : Snapshot{};
    for (const std::string& warning : own.machine.warnings) log(LogLevel::warning, printable(warning));
    std::vector<Snapshot> machines;
    for (const std::string& text : gather_at_root(job_, is_leader ? write_snapshot(own.machine, own.condition) : "")) {
      if (!text.empty()) machines.push_back(read_whole_snapshot(text, "a machine of the job"));
    }
    Report report{diagnose(machines, settings_)};
    if (ranks_.size() == 1) return report;

    rails_ = job_.all_gather(is_leader ? write_snapshot(only_rails(own.machine, settings_)) : "");
    std::vector<ProbeBatch> batches;
    for (const int other : is_leader ? neighbours_of(me, machine_count()) : std::vector<int>{}) {
      batches.push_back(
          {ranks_[other].front(), me < other, machine_pair(std::min(me, other), std::max(me, other)).probes});
    }
    run_probes(job_, batches, settings_);
    const auto outcomes = gather_at_root(job_, outcomes_of(batches));
    if (job_.rank() != 0) return report;
    for (int machine = 0; machine < machine_count(); ++machine) add_machine_pairs(machine, outcomes, report);
    report.between.checks.push_back(check_connectivity(report.machine_pairs, settings_));
    return report;
  }

 private:
  int machine_count() const { return static_cast<int>(ranks_.size()); }

  MachinePair machine_pair(int from, int to) const {
    const auto rails_of = [&](int machine) {
      return read_snapshot(rails_[ranks_[machine].front()], "a machine's rails");
    };
    const Machine first = rails_of(from);
    const Machine second = rails_of(to);
    return {first.host, second.host, probes_between(first, second, settings_)};
  }

  void add_machine_pairs(int machine, const std::vector<std::string>& outcomes, Report& report) const {
    const std::vector<std::string_view> lines = split(outcomes[ranks_[machine].front()], "\n");
    std::size_t next = 0;
    for (const int other : neighbours_of(machine, machine_count())) {
      if (other < machine) continue;
      for (Probe& probe : report.machine_pairs.emplace_back(machine_pair(machine, other)).probes) {
        const std::string_view line = lines.at(next++);
        probe.outcome = static_cast<Outcome>(line.front());
        probe.why = line.substr(1);
      }
    }
  }

  Bootstrap& job_;
  const Settings& settings_;
  std::vector<std::vector<int>> ranks_;
  std::vector<std::string> rails_;  ///< By rank, as snapshots.
};

}  // namespace

std::size_t Report::finding_count() const {
  std::size_t count = 0;
  for (const Check& check : between.checks) count += check.findings.size();
  for (const Diagnosis& machine : machines) {
    for (const Check& check : machine.checks) count += check.findings.size();
  }
  return count;
}

Report check_job(Bootstrap& job, const Settings& settings) { return JobChecker(job, settings).run(); }

}  // namespace railyard::doctor
