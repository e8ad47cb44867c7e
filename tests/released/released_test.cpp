#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "support/installed.hpp"

namespace railyard::test {
namespace {

using nlohmann::json;

/// Objects may have gained keys, and prose may have changed.
void expect_kept(const json& saved, const json& now, const std::string& place) {
  if (saved.is_object() && now.is_object()) {
    for (const auto& [key, value] : saved.items()) {
      const bool is_prose = key == "why" || key == "message";
      ASSERT_TRUE(now.contains(key)) << place << " has lost " << key;
      if (!is_prose) expect_kept(value, now[key], std::string(place).append(".").append(key));
    }
  } else if (saved.is_array() && now.is_array() && saved.size() == now.size()) {
    for (std::size_t i = 0; i < saved.size(); ++i) expect_kept(saved[i], now[i], place + "[" + std::to_string(i) + "]");
  } else {
    EXPECT_EQ(saved.dump(), now.dump()) << place;
  }
}

class Release : public Installed, public testing::WithParamInterface<const char*> {
 protected:
  static std::string file(const std::string& name) { return source_path("tests/released/") + GetParam() + "/" + name; }

  static void expect_to_print(const Command& command, const std::string& saved) {
    const Outcome outcome = run(command);
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.err, "");
    expect_kept(json::parse(contents_of(file(saved))), json::parse(outcome.out), saved);
  }
};

TEST_P(Release, ItsSnapshotLoadsAndGivesItsPlan) {
  expect_to_print({railyard, "topo", "--input", file("snapshot.json"), "--format", "json"}, "snapshot.json");
  expect_to_print({railyard, "plan", "--input", file("snapshot.json"), "--nodes", "2", "--format", "json"},
                  "plan.json");
}

TEST_P(Release, ItsTraceGivesItsSummary) {
  if (!std::filesystem::exists(file("trace.json"))) GTEST_SKIP() << "this release wrote no traces";
  const Outcome outcome = run({railyard, "trace", file("trace.json"), "--format", "csv"});
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.out, contents_of(file("trace.csv")));
}

TEST_P(Release, ItsSettingsAreKnownAndAccepted) {
  Command command{"env"};
  const std::string settings = contents_of(file("settings.env"));
  for (const std::string_view line : split(settings, "\n")) command.emplace_back(line);
  command.insert(command.end(), {railyard, "env"});
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST_P(Release, ItsCommandsWork) {
  succeed({"env", "-C", folder.path(), "PATH=" + prefix + "/bin:/usr/bin:/bin", "bash", file("commands.sh")});
}

TEST_P(Release, ItsIncludePathsAreInstalled) {
  const std::string paths = contents_of(source_path("tests/released/headers-") + GetParam() + ".txt");
  ASSERT_NE(paths, "");
  for (const std::string_view path : split(paths, "\n")) {
    EXPECT_TRUE(std::filesystem::is_regular_file(std::filesystem::path(prefix) / "include" / path)) << path;
  }
}

TEST_P(Release, ItsBitcodeFunctionsAreDefined) {
  const std::filesystem::path files = libraries + "/railyard";
  if (!std::filesystem::exists(file("bitcode.txt"))) GTEST_SKIP() << "this release had no bitcode";
  if (!std::filesystem::exists(files)) GTEST_SKIP() << "this build has no bitcode";
  const std::string names = contents_of(file("bitcode.txt"));
  for (const char* const bitcode :
       {"railyard-gfx942.bc", "railyard-gfx950.bc", "railyard-sm_90.bc", "librocshmem_device_gfx942.bc",
        "librocshmem_device_gfx950.bc", "libnvshmem_device.bc"}) {
    const std::string target =
        std::string_view(bitcode).find("gfx") != std::string_view::npos ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-cuda";
    const std::string code = output_of({RAILYARD_BITCODE_CLANG, "--target=" + target, "-nogpulib", "-S", "-emit-llvm",
                                        "-Xclang", "-disable-llvm-passes", "-o", "-", files / bitcode});
    std::set<std::string_view> defined;
    for (const std::string_view line : split(code, "\n")) {
      if (line.starts_with("define ")) defined.insert(split(line.substr(line.find('@')), "@(").at(0));
    }
    for (const std::string_view name : split(names, " \n"))
      EXPECT_TRUE(defined.contains(name)) << bitcode << ": " << name;
  }
}

TEST_P(Release, ItsProgramsBuildAndRun) {
  ASSERT_NO_FATAL_FAILURE(configure(file("")));
  ASSERT_NO_FATAL_FAILURE(succeed({"cmake", "--build", build, "--parallel", "2"}));
  int programs = 0;
  for (const auto& source : std::filesystem::directory_iterator(file(""))) {
    if (source.path().extension() != ".c" && source.path().extension() != ".cpp") continue;
    const std::string program = build / source.path().stem();
    succeed({railyard, "run", "-n", "4", program});
    if (RAILYARD_TEST_FABRIC != 0) succeed({railyard, "run", "-n", "4", "--pretend-hosts", "2", program});
    ++programs;
  }
  EXPECT_GT(programs, 0);
}

INSTANTIATE_TEST_SUITE_P(, Release, testing::Values("0.1", "0.2"));

}  // namespace
}  // namespace railyard::test
