#pragma once

#include "bootstrap/socket/operator_socket.hpp"
#include "runtime/diagnosis/census.hpp"
#include "runtime/diagnosis/trace.hpp"

namespace railyard {

/// Tells the user what a running job does: it reports waits that last too long, answers `railyard status`, and has the
/// trace written. Any PE can speak for the whole job.
class Diagnosis {
 public:
  /// All of these outlive it.
  struct Parts {
    Bootstrap& bootstrap;
    const Placement& placement;
    const Settings& settings;
    JobStatus& status;
    Health& health;
    Census& census;
    std::function<std::string()> counters;
    std::optional<Trace::Parts> trace;
  };

  /// Collective, and a barrier.
  explicit Diagnosis(Parts parts);
  Diagnosis(const Diagnosis&) = delete;
  Diagnosis& operator=(const Diagnosis&) = delete;
  ~Diagnosis() { stop(); }

  /// Null unless the job is traced.
  Trace* trace() { return trace_ ? &*trace_ : nullptr; }

  /// For a PE that is about to end the job, which may kill the others.
  void write_all_traces() noexcept;

  void stop() noexcept;

 private:
  using Question = SideChannel::Question;
  using Answers = std::vector<std::optional<std::string>>;

  enum class Verdict : std::uint8_t { granted, another_reports, was_reported };

  void watch();
  void report_if_overdue();
  Verdict ask_to_report(Census::Time since);
  std::string status();
  std::string answer(Question question, std::string_view body);
  Verdict judge(Seconds age);
  bool was_reported(Seconds age);
  void end_report(bool is_printed);
  Answers ask_all(Question question, const std::vector<std::optional<PeWaits>>* answered = nullptr);
  std::vector<std::optional<PeWaits>> gather_waits();

  Parts parts_;
  SideChannel channel_;
  std::optional<Trace> trace_;
  std::optional<bootstrap::OperatorSocket> operator_socket_;
  std::mutex mutex_;
  std::optional<Census::Time> reported_at_;
  std::optional<Census::Time> granted_at_;  ///< While a PE that this one has allowed to is making a report.
  std::stop_source stopping_;
  std::thread watcher_;
};

}  // namespace railyard
