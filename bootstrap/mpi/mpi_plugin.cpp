#include <mpi.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "base/error.hpp"
#include "bootstrap/mpi/mpi_communicator.hpp"

namespace railyard::bootstrap {
namespace {

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail(ErrorKind::system, "{} failed: {}", call, text.data());
}

bool query_flag(int (*query)(int*)) {
  int flag = 0;
  query(&flag);
  return flag != 0;
}

pid_t initializing_process = 0;
bool exiting = false;
std::atomic<bool> aborting = false;  ///< MPICH's MPI_Abort runs the exit handlers.

/// MPI can be initialized only once in a process, but Railyard's init may follow its finalize. So MPI ends at exit.
void finalize_at_exit() {
  exiting = true;
  if (getpid() == initializing_process && !aborting && !query_flag(MPI_Finalized)) MPI_Finalize();
}

MPI_Comm usable_communicator(const void* given) {
  if (query_flag(MPI_Finalized))
    fail(ErrorKind::usage, "MPI has been finalized; call railyard::init before MPI_Finalize");
  if (!query_flag(MPI_Initialized)) {
    // An MPI that the program has linked statically, or loaded privately as Python does, is not the one seen here.
    if (given != nullptr) {
      fail(ErrorKind::usage,
           "init was given a communicator before MPI_Init, or one of another MPI than Railyard was built with; "
           "call MPI_Init first, and build both with one MPI or pass a unique_id() instead");
    }
    int provided = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided), "MPI_Init_thread");
    initializing_process = getpid();
    std::atexit(finalize_at_exit);
  }
  MPI_Comm comm = given == nullptr ? MPI_COMM_WORLD : *static_cast<const MPI_Comm*>(given);
  if (comm == MPI_COMM_NULL)
    fail(ErrorKind::usage, "init was given MPI_COMM_NULL; only a communicator's members call it");
  int joins_two_groups = 0;
  check(MPI_Comm_test_inter(comm, &joins_two_groups), "MPI_Comm_test_inter");
  if (joins_two_groups != 0) fail(ErrorKind::usage, "init was given an intercommunicator; merge it first");
  return comm;
}

class Communicator : public MpiCommunicator {
 public:
  Communicator(MPI_Comm parent, OnEarlyEnd on_early_end) : on_early_end_(std::move(on_early_end)) {
    check(MPI_Comm_rank(parent, &rank_), "MPI_Comm_rank");
    check(MPI_Comm_size(parent, &size_), "MPI_Comm_size");
    check(MPI_Comm_idup(parent, &comm_, &request_), "MPI_Comm_idup");
    // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
    check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, attribute_deleted, &key_, nullptr), "MPI_Comm_create_keyval");
    check(MPI_Comm_set_attr(MPI_COMM_SELF, key_, this), "MPI_Comm_set_attr");
  }

  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  ~Communicator() override {
    on_early_end_ = nullptr;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
    MPI_Comm_free_keyval(&key_);
    if (request_ == MPI_REQUEST_NULL) MPI_Comm_free(&comm_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void start_all_gather(const void* mine, int bytes, void* all) override {
    check(MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm_, &request_), "MPI_Iallgather");
  }

  void start_all_gather(const void* mine, int bytes, Layout all) override {
    check(MPI_Iallgatherv(mine, bytes, MPI_BYTE, all.data, all.sizes, all.offsets, MPI_BYTE, comm_, &request_),
          "MPI_Iallgatherv");
  }

  void start_all_to_all(const int* outgoing, int* incoming) override {
    check(MPI_Ialltoall(outgoing, 1, MPI_INT, incoming, 1, MPI_INT, comm_, &request_), "MPI_Ialltoall");
  }

  void start_all_to_all(Layout outgoing, Layout incoming) override {
    check(MPI_Ialltoallv(outgoing.data, outgoing.sizes, outgoing.offsets, MPI_BYTE, incoming.data, incoming.sizes,
                         incoming.offsets, MPI_BYTE, comm_, &request_),
          "MPI_Ialltoallv");
  }

  bool done() override {
    int complete = 0;
    check(MPI_Test(&request_, &complete, MPI_STATUS_IGNORE), "MPI_Test");
    if (complete != 0 && !std::exchange(duplicated_, true)) {
      check(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
    }
    return complete != 0;
  }

  /// On any other communicator, MPICH ends only those members that are in an MPI call.
  void abort(int status) noexcept override {
    aborting = true;
    MPI_Abort(MPI_COMM_WORLD, status);
  }

 private:
  static int attribute_deleted(MPI_Comm /*comm*/, int /*key*/, void* value, void* /*state*/) {
    if (const OnEarlyEnd& report = static_cast<Communicator*>(value)->on_early_end_; report && !aborting) {
      report(exiting ? "exited without calling finalize"
                     : "called MPI_Finalize before railyard::finalize; call them the other way round");
    }
    return MPI_SUCCESS;
  }

  OnEarlyEnd on_early_end_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
  bool duplicated_ = false;
  int key_ = MPI_KEYVAL_INVALID;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace
}  // namespace railyard::bootstrap

railyard::bootstrap::MpiCommunicator* railyard_open_mpi_communicator(
    const void* comm, const railyard::bootstrap::MpiCommunicator::OnEarlyEnd& on_early_end) {
  return new railyard::bootstrap::Communicator(railyard::bootstrap::usable_communicator(comm), on_early_end);
}
