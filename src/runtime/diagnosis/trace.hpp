#pragma once

#include "runtime/diagnosis/side_channel.hpp"
#include "runtime/diagnosis/trace_events.hpp"
#include "runtime/diagnosis/trace_file.hpp"
#include "runtime/kernel_state.hpp"

namespace railyard {

/// This PE's part of RAILYARD_TRACE. A PE that sees PE 0's file adds to it itself, and so needs no other PE when the
/// job fails. Any other sends its events to PE 0. The job's clock is that of PE 0's host. Any thread may call it.
class Trace {
 public:
  /// All of these outlive it.
  struct Parts {
    Timeline& timeline;
    Accelerator& accelerator;
    const Placement& placement;
    const RouteTable& routes;
    const Settings& settings;
    KernelState* kernels;  ///< Null if the program has none.
    std::uint64_t heap_start;
    std::uint64_t heap_size;
  };

  /// What PE 0 tells the others.
  struct Job {
    std::uint64_t id;
    std::uint64_t origin;
  };

  /// PE 0 creates the file here.
  Trace(const Parts& parts, std::uint64_t own_id);

  /// Once PE 0 has been constructed, and its channel is about to answer.
  void join(const Job& job, const SideChannel& channel);

  /// Only while no kernel of the program runs, since it launches one.
  void read_gpu_clock();

  /// Adds what is new to the file. A failure is only a warning.
  void write() noexcept;

  /// Writes for the last time.
  void close() noexcept;

  /// On PE 0, for the events of another.
  void append(std::string_view events);

 private:
  void read_job_clock(SideChannel::Call& call);
  void deliver(std::string_view events, std::optional<SideChannel::Call>& call);

  Parts parts_;
  std::string path_;
  Job job_{};
  const SideChannel* channel_ = nullptr;
  MemoryBlock kernel_events_;
  std::mutex mutex_;
  ClockMap gpu_to_host_;
  ClockMap host_to_job_;
  std::optional<TraceEvents> events_;  ///< Empty once nothing more is to be written.
  std::mutex file_mutex_;
  std::optional<TraceFile> file_;
};

}  // namespace railyard
