#pragma once

#include <functional>
#include <railyard/error.hpp>

namespace railyard::bootstrap {

/// The few MPI calls that the bootstrap needs, on a duplicate of the program's communicator. A plugin implements them,
/// so that nothing else links MPI. They are non-blocking: start one, then poll done() before starting the next. The
/// duplication itself is the first such operation.
class MpiCommunicator {
 public:
  /// Where each PE's bytes lie in a buffer.
  struct Layout {
    char* data;
    const int* sizes;
    const int* offsets;
  };

  /// Called if the program finalizes MPI, or exits, while this object exists. Must not return.
  using OnEarlyEnd = std::function<void(const char* what_happened)>;

  virtual ~MpiCommunicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  virtual void start_all_gather(const void* mine, int bytes, void* all) = 0;
  virtual void start_all_gather(const void* mine, int bytes, Layout all) = 0;
  virtual void start_all_to_all(const int* outgoing, int* incoming) = 0;
  virtual void start_all_to_all(Layout outgoing, Layout incoming) = 0;
  virtual bool done() = 0;

  /// Ends this process and the job.
  virtual void abort(int status) noexcept = 0;
};

}  // namespace railyard::bootstrap

/// The caller owns the result. A null `comm` means MPI_COMM_WORLD, and starts MPI if the program has not.
extern "C" RAILYARD_API railyard::bootstrap::MpiCommunicator* railyard_open_mpi_communicator(
    const void* comm, const railyard::bootstrap::MpiCommunicator::OnEarlyEnd& on_early_end);
