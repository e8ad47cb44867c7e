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

/// The collectives that set a job up and end it: slow but reliable, and independent of the data path. One thread at a
/// time may make the collective calls. If a PE has failed or left, they throw a remote error that names it. If it is
/// only slow, they wait (under MPI, for at most RAILYARD_TIMEOUT).
///
/// Destroying the object without leave() tells the other PEs that this one has left early.
class Bootstrap {
 public:
  virtual ~Bootstrap() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Which of `railyard run --pretend-hosts`' groups this PE is in; 0 without it.
  virtual int host_group() const { return 0; }

  /// Returns each PE's bytes, by rank. Their lengths may differ, and may be 0.
  virtual std::vector<std::string> all_gather(std::string_view mine) = 0;

  /// Sends element i to PE i. Element i of the result is what PE i sent here.
  virtual std::vector<std::string> all_to_all(std::vector<std::string> outgoing) = 0;

  void barrier() { all_gather({}); }

  /// Ends the job, and reports `reason` to the other PEs. Any thread may call it, at any time and more than once.
  virtual void abort(std::string_view reason) noexcept = 0;

  /// Makes the other PEs exit with `status`; the caller must then exit too. A status of 0 is not reported as a failure.
  /// Under MPI it does not return.
  virtual void exit_job(int status) = 0;

  /// Collective, and the last call.
  virtual void leave() = 0;
};

/// Called at most once, on any thread, when another PE fails or leaves early. It must not call the bootstrap.
using OnPeerFailure = std::function<void(const Error&)>;

/// Makes this process the root of a new job, and returns the id with which PEs join it.
UniqueId make_unique_id(const Environment& environment);

/// Joins the job that the options name, else that of the launcher. With neither, the process is a job of one PE.
std::unique_ptr<Bootstrap> join_job(const Environment& environment, const Settings& settings,
                                    const InitOptions& options, OnPeerFailure on_failure);

}  // namespace railyard
