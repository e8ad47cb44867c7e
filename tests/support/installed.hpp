#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "support/process.hpp"

namespace railyard::test {

/// Installs the build, and then moves it, so that nothing can depend on where it was put.
class Installed : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(succeed({"cmake", "--install", build_path(""), "--prefix", folder.path() + "/first"}));
    std::filesystem::rename(folder.path() + "/first", prefix);
  }

  /// Returns what it printed.
  static std::string output_of(const Command& command, const Variables& variables = {}) {
    const Outcome outcome = run(command, variables);
    EXPECT_EQ(outcome.status, 0) << testing::PrintToString(command) << outcome;
    return outcome.out;
  }

  static void succeed(const Command& command, const Variables& variables = {}) {
    const Outcome outcome = run(command, variables);
    ASSERT_EQ(outcome.status, 0) << testing::PrintToString(command) << outcome;
  }

  /// Configures a project against the install, into `build`.
  void configure(const std::string& project, const Variables& variables = {}) const {
    succeed({"cmake", "-GNinja", "-S", project, "-B", build, "-DCMAKE_PREFIX_PATH=" + prefix}, variables);
  }

  /// Runs a compiler's command with the flags of one of the install's pkg-config files.
  void compile_with(const std::string& package, Command command) const {
    command.insert(command.begin(), {"sh", "-c", R"("$@" $(pkg-config --cflags --libs "$0"))", package});
    succeed(command, {{"PKG_CONFIG_PATH", libraries + "/pkgconfig"}});
  }

  ScratchFolder folder;
  std::string prefix = folder.path() + "/prefix";
  std::string build = folder.path() + "/build";
  std::string libraries = prefix + "/" RAILYARD_LIBDIR;
  std::string railyard = prefix + "/bin/railyard";
};

}  // namespace railyard::test
