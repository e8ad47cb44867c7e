#pragma once

#include <functional>
#include <memory>
#include <railyard/error.hpp>
#include <railyard/init_options.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.hpp"

namespace railyard {

/// The job's slow, sure channel. One thread at a time makes the collective calls. They throw a remote error that
/// names the PE if one has failed or left, but wait for one that is only slow (under MPI, for RAILYARD_TIMEOUT).
/// Destroying it without leave() tells the others that this PE has gone early.
class Bootstrap {
 public:
  virtual ~Bootstrap() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Which of `railyard run --pretend-hosts`' groups this PE is in; 0 without it.
  virtual int host_group() const { return 0; }

  /// Each PE's bytes, by rank. Their lengths may differ, and may be 0.
  virtual std::vector<std::string> all_gather(std::string_view mine) = 0;

  /// Element i goes to PE i, and element i of the result came from it.
  virtual std::vector<std::string> all_to_all(std::vector<std::string> outgoing) = 0;

  void barrier() { all_gather({}); }

  /// Ends the job for the others, who learn `reason`. Any thread may call it, at any time and more than once.
  virtual void abort(std::string_view reason) noexcept = 0;

  /// Ends the other PEs with that status, and the caller must then exit. 0 is no failure. Under MPI it does not return.
  virtual void exit_job(int status) = 0;

  /// Collective, and the last call.
  virtual void leave() = 0;
};

/// Called at most once, on any thread, when another PE fails or leaves early. It must not call the bootstrap.
using OnPeerFailure = std::function<void(const Error&)>;

UniqueId make_unique_id(const Environment& environment);

/// Joins the job that the options name, else that of the launcher. With neither, the process is a job of one PE.
std::unique_ptr<Bootstrap> join_job(const Environment& environment, const Settings& settings,
                                    const InitOptions& options, OnPeerFailure on_failure);

}  // namespace railyard
