#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <mutex>

#include "base/backoff.hpp"
#include "base/error.hpp"
#include "bootstrap/backends.hpp"
#include "bootstrap/mpi/drain.hpp"
#include "bootstrap/mpi/mpi_communicator.hpp"
#include "bootstrap/plugin.hpp"
#include "bootstrap/socket/rendezvous.hpp"

namespace railyard::bootstrap {
namespace {

/// The file that defines a function, as in "/usr/lib/libmpi.so.40.30.4".
std::string file_of(void* function) {
  Dl_info found{};
  if (dladdr(function, &found) == 0) return {};
  std::error_code error;
  const auto path = std::filesystem::canonical(found.dli_fname, error);
  return error ? found.dli_fname : path.string();
}

/// 40 for Open MPI, and 12 for MPICH and for those that keep its ABI under other names, such as Cray's.
std::string_view abi_number(std::string_view file) {
  const std::size_t at = file.rfind(".so.");
  return at == std::string_view::npos ? "" : file.substr(at + 4, file.find('.', at + 4) - at - 4);
}

/// The loader binds the plugin to the program's MPI, if it has one. That would crash on the handles of another MPI, so
/// this check calls neither. It asks for PMPI_Init since profilers replace MPI_Init.
void require_one_mpi(const SharedLibrary& plugin) {
  const std::string ours = file_of(plugin.get<void>("PMPI_Init"));
  const std::string bound = file_of(dlsym(RTLD_DEFAULT, "PMPI_Init"));
  if (bound.empty() || abi_number(bound) == abi_number(ours)) return;
  throw Unavailable(ErrorKind::usage,
                    fmt::format("the program's MPI is {}, but Railyard was built with {}; build both with one MPI, or "
                                "broadcast a unique_id() and pass that to init",
                                bound, ours));
}

decltype(railyard_open_mpi_communicator)* load_mpi() {
  const auto plugin = load_plugin("mpi", "build Railyard where MPI is installed, or start the job with `railyard run`");
  require_one_mpi(*plugin);
  return plugin->get<decltype(railyard_open_mpi_communicator)>("railyard_open_mpi_communicator");
}

int checked_size(std::size_t bytes) {
  if (bytes > INT_MAX) fail(ErrorKind::system, "cannot exchange {} bytes at once over MPI; its limit is 2 GiB", bytes);
  return static_cast<int>(bytes);
}

/// One buffer that holds a piece for each PE, as MPI's Allgatherv and Alltoallv take it.
class Pieces {
 public:
  explicit Pieces(std::vector<int> sizes) : sizes_(std::move(sizes)) {
    std::size_t total = 0;
    for (const int size : sizes_) offsets_.push_back(checked_size(std::exchange(total, total + size)));
    data_.resize(checked_size(total));
  }

  MpiCommunicator::Layout layout() { return {data_.data(), sizes_.data(), offsets_.data()}; }
  void set(int rank, const std::string& piece) { piece.copy(data_.data() + offsets_[rank], piece.size()); }

  std::vector<std::string> split() const {
    std::vector<std::string> pieces(sizes_.size());
    for (std::size_t i = 0; i < pieces.size(); ++i) pieces[i] = data_.substr(offsets_[i], sizes_[i]);
    return pieces;
  }

 private:
  std::vector<int> sizes_;
  std::vector<int> offsets_;
  std::string data_;
};

class MpiBootstrap : public Bootstrap {
 public:
  MpiBootstrap(const void* comm, Seconds timeout)
      : timeout_(timeout), comm_(load_mpi()(comm, [this](const char* what_happened) {
          end_job(fmt::format("PE {} {}", comm_->rank(), what_happened));
        })) {
    await_completion("init");
  }

  ~MpiBootstrap() override {
    if (!left_) MpiBootstrap::abort(fmt::format("PE {} left the job without calling finalize", comm_->rank()));
  }

  int rank() const override { return comm_->rank(); }
  int size() const override { return comm_->size(); }

  std::vector<std::string> all_gather(std::string_view mine) override {
    const int bytes = checked_size(mine.size());
    const std::vector<int> sizes = begin_step(Tag::all_gather, bytes);
    Pieces all(sizes);
    if (sizes != std::vector<int>(size())) {
      comm_->start_all_gather(mine.data(), bytes, all.layout());
      await_completion();
    }
    return all.split();
  }

  std::vector<std::string> all_to_all(std::vector<std::string> outgoing) override {
    check_piece_count(outgoing.size(), size());
    begin_step(Tag::all_to_all, 0);
    std::vector<int> sizes_out(size());
    std::vector<int> sizes_in(size());
    for (int pe = 0; pe < size(); ++pe) sizes_out[pe] = checked_size(outgoing[pe].size());
    comm_->start_all_to_all(sizes_out.data(), sizes_in.data());
    await_completion();

    Pieces sent(sizes_out);
    Pieces received(sizes_in);
    for (int pe = 0; pe < size(); ++pe) sent.set(pe, outgoing[pe]);
    comm_->start_all_to_all(sent.layout(), received.layout());
    await_completion();
    return received.split();
  }

  void exit_job(int status) override {
    // MPICH's launcher drops what it has not yet read of a PE's output when the abort reaches it.
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) drain_pipe(stream, Seconds(1));
    comm_->abort(status);
  }

  void abort(std::string_view reason) noexcept override {
    if (comm_->size() > 1 && !left_) end_job(describe_abort(comm_->rank(), reason));
  }

  void leave() override {
    begin_step(Tag::leave, 0);
    left_ = true;
  }

 private:
  /// Starts every collective with the same all-gather, which detects PEs that are in different calls. Returns each PE's
  /// `bytes`.
  std::vector<int> begin_step(Tag tag, int bytes) {
    struct Header {
      Tag tag;
      std::int64_t bytes;
    };
    const Header mine{tag, bytes};
    std::vector<Header> headers(size());
    comm_->start_all_gather(&mine, sizeof mine, headers.data());
    await_completion();
    std::vector<int> sizes(size());
    for (int pe = 0; pe < size(); ++pe) {
      if (headers[pe].tag != tag) end_job(collective_mismatch(rank(), tag, pe, headers[pe].tag).what());
      sizes[pe] = static_cast<int>(headers[pe].bytes);
    }
    return sizes;
  }

  /// MPI cannot cancel a collective or give its buffers back, so one that takes too long ends the job.
  void await_completion(const char* where = "a collective call") {
    const auto began = std::chrono::steady_clock::now();
    for (Backoff backoff(0); !comm_->done(); backoff.wait()) {
      if (std::chrono::steady_clock::now() - began < timeout_) continue;
      end_job(
          fmt::format("PE {} waited {} s in {} for the others; look for what holds them up, or raise "
                      "RAILYARD_TIMEOUT",
                      comm_->rank(), timeout_.count(), where));
    }
  }

  [[noreturn]] void end_job(const std::string& message) noexcept {
    ending_.lock();  // never unlocked: a second thread waits here for the process to end
    log(LogLevel::error, message);
    std::fflush(stdout);
    exit_job(1);
    std::_Exit(1);
  }

  Seconds timeout_;
  std::mutex ending_;
  std::atomic<bool> left_ = false;
  std::unique_ptr<MpiCommunicator> comm_;
};

}  // namespace

std::unique_ptr<Bootstrap> join_over_mpi(const void* comm, Seconds timeout) {
  return std::make_unique<MpiBootstrap>(comm, timeout);
}

}  // namespace railyard::bootstrap
