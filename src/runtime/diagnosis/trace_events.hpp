#pragma once

#include <functional>
#include <map>
#include <span>

#include "base/timeline.hpp"
#include "runtime/diagnosis/clock_map.hpp"
#include "runtime/route_table.hpp"

namespace railyard {

/// Turns what this PE's host and kernels have recorded into Trace Event JSON, each event once. A wait that has not
/// ended becomes a "B" event, which gets its "E" from a later call. docs/debugging.md has the format.
class TraceEvents {
 public:
  struct Parts {
    Timeline& timeline;
    std::span<const railyard_event> of_kernels;  ///< The last only counts those that were dropped.
    const Placement& placement;
    const RouteTable& routes;
    std::uint64_t heap_start;  ///< Of the program's part.
    std::uint64_t heap_size;
    std::uint64_t origin;  ///< By the job's clock.
    const ClockMap& gpu_to_host;
    const ClockMap& host_to_job;
  };

  using Sink = std::function<void(std::string_view events)>;

  explicit TraceEvents(const Parts& parts) : parts_(parts) {}

  /// Passes on all that is new, in pieces of about a megabyte.
  void drain(const Sink& sink);

  std::uint64_t dropped() const { return dropped_by_host_ + dropped_by_kernels_; }

 private:
  struct KernelSpan {
    Timeline::Event event;
    bool is_written = false;
  };

  struct KernelTrack {
    std::uint32_t thread;
    std::vector<KernelSpan> open;
  };

  void drain_host(const Sink& sink);
  void drain_kernels(const Sink& sink);
  void add_kernel_event(const railyard_event& event);
  void add(const Timeline::Event& event, bool is_instant);
  void add_end(std::uint32_t thread, std::uint64_t time);
  void add_arguments(const Timeline::What& what);
  void add_track(std::uint32_t thread, std::string_view name, std::uint64_t order);
  void pass_on(const Sink& sink, std::size_t least);
  double microseconds(std::uint64_t host_time) const;
  const std::string& rail_to(int pe, bool for_atomics);

  Parts parts_;
  std::string text_;
  bool has_begun_ = false;
  std::size_t named_threads_ = 0;
  std::size_t next_of_host_ = 0;
  std::vector<std::size_t> open_of_host_;
  std::size_t next_of_kernels_ = 0;
  std::map<std::uint64_t, KernelTrack> kernel_tracks_;                  ///< By block and thread.
  std::map<std::pair<unsigned, std::uint64_t>, Timeline::What> teams_;  ///< By slot and time.
  std::map<int, std::string> rails_;
  std::uint64_t dropped_by_host_ = 0;
  std::uint64_t dropped_by_kernels_ = 0;
};

}  // namespace railyard
