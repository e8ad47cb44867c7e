#include "runtime/diagnosis/trace_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/backoff.hpp"
#include "base/error.hpp"
#include "base/stopwatch.hpp"

namespace railyard {
namespace {

constexpr std::string_view kTraceEnd = "\n]}\n";
constexpr Seconds kTimeForFileLock{10};

/// The part of the first event that is the same whichever PE has made the file.
std::string trace_start(std::uint64_t job) {
  return fmt::format(R"({{"displayTimeUnit":"ns","traceEvents":[)"
                     "\n"
                     R"({{"ph":"M","name":"railyard_job","args":{{"job":"{:016x}")",
                     job);
}

/// 0 or an errno.
int set_file_lock(const FileDescriptor& file, int command, short type) {
  flock whole{.l_type = type, .l_whence = SEEK_SET};
  return fcntl(file.get(), command, &whole) == 0 ? 0 : errno;
}

bool is_locked_by_another(int code) { return code == EAGAIN || code == EACCES || code == EINTR; }

}  // namespace

TraceFile TraceFile::create(const std::string& path, std::uint64_t job, int me, int pe_count) {
  constexpr mode_t kMode = 0666;
  FileDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, kMode));
  struct stat facts{};
  if (!file || fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
    fail(ErrorKind::usage, "cannot write the trace to {}: {}; set RAILYARD_TRACE to a file in a folder that exists",
         path, file ? "it is not a regular file" : errno_text(errno));
  }
  TraceFile created(std::move(file), path);
  created.write_at(0, fmt::format(R"({},"pes":{}}},"pid":{}}}{})", trace_start(job), pe_count, me, kTraceEnd));
  fdatasync(created.file_.get());  // for the PEs that see it over NFS
  return created;
}

std::optional<TraceFile> TraceFile::join(const std::string& path, std::uint64_t job) {
  FileDescriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
  const std::string wanted = trace_start(job);
  std::string found(wanted.size(), '\0');
  if (pread(file.get(), found.data(), found.size(), 0) < 0 || found != wanted) return std::nullopt;
  const int code = set_file_lock(file, F_OFD_SETLK, F_WRLCK);
  if (code != 0 && !is_locked_by_another(code)) return std::nullopt;
  set_file_lock(file, F_OFD_SETLK, F_UNLCK);
  return TraceFile(std::move(file), path);
}

void TraceFile::append(std::string_view events) {
  // Where locks do not work, nobody has joined.
  Stopwatch waited;
  for (Backoff backoff(0); is_locked_by_another(set_file_lock(file_, F_OFD_SETLK, F_WRLCK)); backoff.wait()) {
    if (waited.elapsed() > kTimeForFileLock)
      fail(ErrorKind::timeout, "{} stays locked; another PE may be stopped while it writes there", path_);
  }
  const off_t end = lseek(file_.get(), -std::ssize(kTraceEnd), SEEK_END);
  try {
    write_at(end, std::string(events).append(kTraceEnd));
  } catch (const Error&) {
    if (ftruncate(file_.get(), end) == 0) std::ignore = pwrite(file_.get(), kTraceEnd.data(), kTraceEnd.size(), end);
    set_file_lock(file_, F_OFD_SETLK, F_UNLCK);
    throw;
  }
  set_file_lock(file_, F_OFD_SETLK, F_UNLCK);
}

void TraceFile::write_at(off_t place, std::string_view text) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && place + text.size() > limit.rlim_cur)
    fail(ErrorKind::system, "{} would be too large; raise ulimit -f, or lower RAILYARD_TRACE_EVENTS", path_);
  while (!text.empty()) {
    const ssize_t written = pwrite(file_.get(), text.data(), text.size(), place);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0)
      fail(ErrorKind::system, "cannot write {}: {}; set RAILYARD_TRACE to another place", path_, errno_text(errno));
    text.remove_prefix(written);
    place += written;
  }
}

}  // namespace railyard
