#include <gmock/gmock.h>

#include "base/text.hpp"
#include "support/installed.hpp"
#include "support/job.hpp"

namespace railyard::test {
namespace {

using testing::HasSubstr;

void expect_ring_of_two(const Command& command) {
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("ring: PE 1 of 2 received 2048 words, 0 wrong"));
}

TEST_F(Installed, CMakeBuildsAnExampleForEveryTarget) {
  configure(prefix + "/share/doc/railyard/examples");
  for (const std::string_view target : split(RAILYARD_TARGETS, " ")) {
    succeed({"cmake", "--build", build, "--target", target == "cpu" ? "ring" : "ring-" + std::string(target)});
  }
  expect_ring_of_two({railyard, "run", "-n", "2", build + "/ring"});
}

// Debian's comes without the compiler-rt for which HIP's package looks.
TEST_F(Installed, CMakeBuildsAnExampleWithClang) {
  if (!is_installed("clang++-19")) GTEST_SKIP() << "clang++-19 is not installed";
  configure(prefix + "/share/doc/railyard/examples", {{"CC", "clang-19"}, {"CXX", "clang++-19"}});
  succeed({"cmake", "--build", build, "--target", "ring"});
  expect_ring_of_two({railyard, "run", "-n", "2", build + "/ring"});
}

TEST_F(Installed, PkgConfigBuildsAnExample) {
  const std::string ring = folder.path() + "/ring";
  compile_with("railyard-cpu", {"c++", source_path("examples/ring.cpp"), "-o", ring});
  expect_ring_of_two({railyard, "run", "-n", "2", ring});
  if (RAILYARD_TEST_MPI != 0) expect_ring_of_two(under_mpirun(2, {ring}));
}

TEST_F(Installed, PkgConfigBuildsAnOpenShmemProgram) {
  const std::string program = folder.path() + "/program";
  compile_with("railyard-shmem", {"cc", "-O2", source_path("tests/api/openshmem/scenario.c"), "-o", program});
  EXPECT_EQ(run({railyard, "run", "-n", "2", program, "profiles"}).out, "11");
  if (RAILYARD_TEST_MPI != 0) succeed(under_mpirun(2, {program, "profiles"}));
}

TEST_F(Installed, PkgConfigAndFindPackageBuildARocshmemProgram) {
  configure(source_path("tests/api/rocshmem/consumer"));
  succeed({"cmake", "--build", build});
  compile_with("railyard-cpu", {"c++", source_path("examples/moe.cpp"), "-o", build + "/by-hand"});
  for (const char* const program : {"/moe", "/by-hand"}) succeed({railyard, "run", "-n", "2", build + program});
}

// As the setup.py of ROCm's DeepEP does, with a file for the host's compiler too.
TEST_F(Installed, ARocshmemBuildScriptFindsAllUnderThePrefix) {
  if (!std::string_view(RAILYARD_TARGETS).starts_with("cpu hip") || !is_installed("/usr/bin/hipcc"))
    GTEST_SKIP() << "this build has no HIP of the system's";
  const std::string source =
      folder.write("main.cpp", "#include <rocshmem/rocshmem.hpp>\nint main() { return rocshmem::rocshmem_my_pe(); }");
  succeed({"c++", "-std=c++20", "-D__HIP_PLATFORM_AMD__", "-I" + prefix + "/include", source, "-o", build,
           "-L" + libraries, "-l:librocshmem.a", "-Wl,-rpath," + libraries});
  succeed({build});
}

TEST_F(Installed, AnOlderStandardIsTheFirstError) {
  const std::string faces = prefix + "/include/railyard/faces/";
  for (const char* const header :
       {"rocshmem/rocshmem.hpp", "rocshmem/rocshmem_RMA_X.hpp", "railyard/railyard.hpp", "railyard/stream.hpp"}) {
    const Outcome outcome = run({"c++", "-std=c++17", "-fsyntax-only", "-Wfatal-errors", "-I" + prefix + "/include",
                                 "-I" + faces + "hip_on_cpu", "-include", header, "-x", "c++", "/dev/null"});
    EXPECT_THAT(outcome.err, HasSubstr("need C++20")) << header;
  }
}

TEST_F(Installed, FindPackageBuildsAnNvshmemProgram) {
  configure(source_path("tests/api/nvshmem/consumer"));
  succeed({"cmake", "--build", build});
  EXPECT_EQ(output_of({railyard, "run", "-n", "2", build + "/client"}), "2:6 2:6 ");
}

TEST_F(Installed, PkgConfigFindsNvshmemForEveryTargetAndAsksForCpp20First) {
  const std::string source = folder.write("user.cpp", "#include <nvshmemx.h>\n");
  const auto first_error = [&](const std::string& package, const std::string& flags) {
    const std::string command = R"(c++ $(pkg-config --cflags "$0") $1 -E "$2" 2>&1 >/dev/null | grep -m1 error)";
    return run({"sh", "-c", command, package, flags, source}, {{"PKG_CONFIG_PATH", libraries + "/pkgconfig"}}).out;
  };
  EXPECT_EQ(first_error("railyard-cpu", ""), "");
  for (const std::string_view target : split(RAILYARD_TARGETS, " ")) {
    EXPECT_THAT(first_error("railyard-" + std::string(target), "-std=c++17"), HasSubstr("need C++20"));
  }
}

TEST_F(Installed, ThePlannerLibraryWorksAlone) {
  configure(source_path("tests/plan/consumer"));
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

TEST_F(Installed, TheToolFindsThePmixPlugin) {
  if (RAILYARD_TEST_MPI == 0 || RAILYARD_TEST_PMIX == 0) GTEST_SKIP() << "this build lacks MPI or PMIx";
  EXPECT_THAT(run(under_mpirun(2, {railyard, "doctor"}), {{"RAILYARD_BOOTSTRAP", "pmix"}}).out, HasSubstr("finding"));
}

TEST_F(Installed, TheBenchmarkFindsItsLibrary) { succeed({prefix + "/bin/railyard-bench-cpu", "--help"}); }

}  // namespace
}  // namespace railyard::test
