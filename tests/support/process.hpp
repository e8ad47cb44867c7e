#pragma once

#include <chrono>
#include <map>
#include <ostream>
#include <string>
#include <vector>

namespace railyard::test {

struct Outcome {
  int status = 0;  ///< The exit status, 128 plus a signal's number, or 124 after the time limit.
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

using Command = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

/// Runs a program to its end, with `variables` added to the environment.
Outcome run(const Command& command, const Variables& variables = {},
            std::chrono::seconds limit = std::chrono::seconds(300));

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);
inline std::string tool() { return build_path("bin/railyard"); }
inline bool is_installed(const std::string& program) { return run({"sh", "-c", "command -v " + program}).status == 0; }

/// A new folder that goes away with its owner.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }

  /// Returns the file's full path.
  std::string write(const std::string& name, const std::string& text) const;

 private:
  std::string path_;
};

std::string contents_of(const std::string& path);

}  // namespace railyard::test
