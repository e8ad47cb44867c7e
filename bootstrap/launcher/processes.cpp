#include "bootstrap/launcher/processes.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "base/text.hpp"

namespace railyard::bootstrap {
namespace {

/// Returns only on failure, with errno set.
void exec_child(const ProcessSpec& spec, pid_t parent) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) return;
  if (!spec.reads_input && dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0) return;
  for (const auto& [name, value] : spec.variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> words(spec.command.size() + 1);
  for (std::size_t i = 0; i < spec.command.size(); ++i) words[i] = const_cast<char*>(spec.command[i].c_str());
  sigprocmask(SIG_SETMASK, &spec.blocked_signals, nullptr);
  execvp(words[0], words.data());
}

std::optional<pid_t> parent_of(const std::filesystem::path& process) {
  std::ifstream status(process / "status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return parse_number<pid_t>(line.substr(5));
  }
  return std::nullopt;
}

}  // namespace

pid_t start_process(const ProcessSpec& spec) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail(ErrorKind::system, "cannot make a pipe: {}; raise ulimit -n", errno_text(errno));
  }
  const FileDescriptor report(ends[0]);
  FileDescriptor reporter(ends[1]);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail(ErrorKind::system, "cannot start a process: {}; raise ulimit -u", errno_text(errno));
  if (child == 0) {
    exec_child(spec, parent);
    const int code = errno;
    _exit(write(reporter.get(), &code, sizeof code) < 0 ? 126 : 127);
  }
  reporter = {};
  int code = 0;
  if (TEMP_FAILURE_RETRY(read(report.get(), &code, sizeof code)) <= 0) return child;

  const std::string& program = spec.command.front();
  const bool is_bare = code == ENOENT && program.find('/') == std::string::npos;
  const std::string remedy =
      program.ends_with(".py") && access(program.c_str(), R_OK) == 0 ? "; write python " + shell_word(program)
      : is_bare && access(program.c_str(), X_OK) == 0 ? "; for the one in this folder, write ./" + shell_word(program)
                                                      : "";
  fail(ErrorKind::usage, "cannot run '{}': {}{}", program, errno_text(code), remedy);
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::set<pid_t> children() {
  std::set<pid_t> found;
  // Skip the scan of /proc if there is no child: it takes longer than a small job.
  siginfo_t ended{};
  if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 && errno == ECHILD) return found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto process = parse_number<pid_t>(entry.path().filename().string());
    if (process && parent_of(entry.path()) == getpid()) found.insert(*process);
  }
  return found;
}

void kill_children(const std::set<pid_t>& spared) {
  for (;;) {
    std::set<pid_t> killed = children();
    std::erase_if(killed, [&](pid_t child) { return spared.contains(child) || kill(child, SIGKILL) != 0; });
    if (killed.empty()) return;
    for (const pid_t child : killed) waitpid(child, nullptr, 0);
  }
}

std::string describe_end(int status) {
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  return fmt::format(
      "was killed by signal {} ({}){}", signal, strsignal(signal),
      signal == SIGSEGV || signal == SIGBUS ? "; RAILYARD_CHECK=1 finds a kernel's call with a bad address" : "");
}

}  // namespace railyard::bootstrap
