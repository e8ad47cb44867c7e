#include <gmock/gmock.h>

#include <filesystem>

#include "base/text.hpp"
#include "support/job.hpp"

namespace railyard::test {
namespace {

using testing::HasSubstr;

class Installed : public testing::Test {
 protected:
  /// Moved after installing, so that nothing can depend on where it was put.
  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(succeed({"cmake", "--install", build_path(""), "--prefix", folder.path() + "/first"}));
    std::filesystem::rename(folder.path() + "/first", prefix);
  }

  static void succeed(const Command& command, const Variables& variables = {}) {
    const Outcome outcome = run(command, variables);
    ASSERT_EQ(outcome.status, 0) << outcome;
  }

  static void expect_ring_of_two(const Command& command) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("ring: PE 1 of 2 received 2048 words, 0 wrong"));
  }

  ScratchFolder folder;
  std::string prefix = folder.path() + "/prefix";
  std::string railyard = prefix + "/bin/railyard";
};

TEST_F(Installed, CMakeBuildsAnExampleForEveryTarget) {
  const std::string build = folder.path() + "/build";
  succeed({"cmake", "-GNinja", "-S", source_path("examples"), "-B", build, "-DCMAKE_PREFIX_PATH=" + prefix});
  for (const std::string_view target : split(RAILYARD_TARGETS, " ")) {
    succeed({"cmake", "--build", build, "--target", target == "cpu" ? "ring" : "ring-" + std::string(target)});
  }
  expect_ring_of_two({railyard, "run", "-n", "2", build + "/ring"});
}

TEST_F(Installed, PkgConfigBuildsAnExample) {
  const std::string ring = folder.path() + "/ring";
  succeed({"sh", "-c", R"(c++ "$0" -o "$1" $(pkg-config --cflags --libs railyard-cpu))",
           source_path("examples/ring.cpp"), ring},
          {{"PKG_CONFIG_PATH", prefix + "/" RAILYARD_LIBDIR "/pkgconfig"}});
  expect_ring_of_two({railyard, "run", "-n", "2", ring});
  if (RAILYARD_TEST_MPI != 0) expect_ring_of_two(under_mpirun(2, {ring}));
}

TEST_F(Installed, PkgConfigBuildsAnOpenShmemProgram) {
  const std::string program = folder.path() + "/program";
  succeed({"sh", "-c", R"(cc -O2 "$0" -o "$1" $(pkg-config --cflags --libs railyard-shmem))",
           source_path("tests/openshmem/scenario.c"), program},
          {{"PKG_CONFIG_PATH", prefix + "/" RAILYARD_LIBDIR "/pkgconfig"}});
  EXPECT_EQ(run({railyard, "run", "-n", "2", program, "profiles"}).out, "11");
  if (RAILYARD_TEST_MPI != 0) succeed(under_mpirun(2, {program, "profiles"}));
}

TEST_F(Installed, PkgConfigAndFindPackageBuildARocshmemProgram) {
  const std::string build = folder.path() + "/build";
  succeed(
      {"cmake", "-GNinja", "-S", source_path("tests/rocshmem/consumer"), "-B", build, "-DCMAKE_PREFIX_PATH=" + prefix});
  succeed({"cmake", "--build", build});
  succeed({"sh", "-c", R"(c++ "$0" -o "$1" $(pkg-config --cflags --libs railyard-cpu))",
           source_path("examples/moe.cpp"), build + "/by-hand"},
          {{"PKG_CONFIG_PATH", prefix + "/" RAILYARD_LIBDIR "/pkgconfig"}});
  for (const char* const program : {"/moe", "/by-hand"}) succeed({railyard, "run", "-n", "2", build + program});
}

TEST_F(Installed, ThePlannerLibraryWorksAlone) {
  const std::string build = folder.path() + "/build";
  succeed({"cmake", "-GNinja", "-S", source_path("tests/plan/consumer"), "-B", build, "-DCMAKE_PREFIX_PATH=" + prefix});
  succeed({"cmake", "--build", build});
  const std::string file =
      folder.write("box.json", R"({"railyard": 1, "gpus": [{"bus": "01:00.0"}], "nics": [{"name": "a"}]})");
  EXPECT_THAT(run({build + "/consumer", file}).out, testing::StartsWith("a by verbs\nsocket "));
  EXPECT_EQ(run({build + "/consumer", file + ".missing"}).status, 2);
  EXPECT_THAT(run({"ldd", build + "/consumer"}).out,
              testing::Not(testing::ContainsRegex("libmpi|libamdhip|libcuda|libfabric")));
}

TEST_F(Installed, TheToolFindsTheMpiPlugin) {
  if (RAILYARD_TEST_MPI == 0) GTEST_SKIP() << "this build lacks MPI";
  EXPECT_THAT(run(under_mpirun(2, {railyard, "doctor"})).out, HasSubstr("finding"));
}

TEST_F(Installed, TheBenchmarkFindsItsLibrary) { succeed({prefix + "/bin/railyard-bench-cpu", "--help"}); }

}  // namespace
}  // namespace railyard::test
