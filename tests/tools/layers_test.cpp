// cmake/CheckLayers.cmake, on small source trees.

#include <gmock/gmock.h>

#include <filesystem>

#include "support/process.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::vector<std::string> kLayers{"src/base",    "src/topology", "src/plan", "bootstrap",
                                       "device",      "src/memory",   "src/gpu",  "src/transport",
                                       "src/runtime", "src/api",      "src/tools"};

/// Starts with an empty header a.hpp in each layer, in each part of the topology, and among the public headers.
class Layers : public testing::Test {
 protected:
  Layers() {
    for (const std::string& layer : kLayers) write(layer + "/a.hpp", "");
    for (const std::string part : {"model", "discover", "formats", "hwloc"})
      write("src/topology/" + part + "/a.hpp", "");
    write("include/railyard/a.hpp", "");
    std::filesystem::create_directory_symlink("../../device", root + "/include/railyard/device");
  }

  void write(const std::string& file, const std::string& text) const { folder.write("a tree/" + file, text); }

  Outcome check() const {
    return run({"cmake", "-DROOT=" + root, "-DSTAMP=" + stamp, "-P", source_path("cmake/CheckLayers.cmake")});
  }

  void expect_refusal(const std::string& file, const std::string& include, const std::string& remedy) const {
    write(file, "#include " + include + "\n");
    const Outcome outcome = check();
    EXPECT_NE(outcome.status, 0) << file << " includes " << include;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(file + ": error: #include " + include), HasSubstr(remedy)));
    EXPECT_FALSE(std::filesystem::exists(stamp));
    write(file, "");
  }

  ScratchFolder folder;
  std::string root = folder.path() + "/a tree";
  std::string stamp = folder.path() + "/stamp";
};

TEST_F(Layers, AllowEarlierLayersPublicHeadersAndOtherLibraries) {
  std::string includes = "#include <memory>\n#include <fmt/format.h>\n#include <railyard/a.hpp>\n#include \"a.hpp\"\n";
  write("device/b.hpp", includes);
  for (const std::string& layer : kLayers) {
    includes += "#include \"" + layer + "/a.hpp\"\n";
    if (layer != "device") write(layer + "/b.cpp", includes);
  }
  write("src/plan/c.cpp", "#include \"topology/model/a.hpp\"\n// #include \"runtime/a.hpp\"\n");
  write("include/railyard/b.hpp", "#include <railyard/device/a.hpp>\n#include \"a.hpp\"\n");
  const Outcome outcome = check();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Layers, RefuseTheNextLayer) {
  for (std::size_t i = 0; i + 1 < kLayers.size(); ++i) {
    if (kLayers[i] == "device") continue;  // It has a stricter rule.
    expect_refusal(kLayers[i] + "/b.cpp", '"' + kLayers[i + 1] + "/a.hpp\"",
                   kLayers[i + 1] + " is a later layer than " + kLayers[i]);
  }
}

TEST_F(Layers, RefuseEachSpelling) {
  for (const char* include : {"\"runtime/a.hpp\"", "<runtime/a.hpp>", "\"../../runtime/a.hpp\"",
                              "<base/../runtime/a.hpp>", "<railyard/device/a.hpp>"}) {
    expect_refusal("src/plan/rails/b.hpp", include, "Move the shared code into src/plan");
  }
}

TEST_F(Layers, ReportEachBadIncludeOfAFile) {
  write("src/base/b.cpp",
        "#include \"a.hpp\"  // [0, n); see below\n  #  include\t\"gpu/a.hpp\"\r\n#include<api/a.hpp>");
  EXPECT_THAT(check().err, AllOf(HasSubstr("\"gpu/a.hpp\""), HasSubstr("<api/a.hpp>"), Not(HasSubstr("\"a.hpp\""))));
}

TEST_F(Layers, KeepIoOutOfThePlannerAndTheModel) {
  for (const std::string part : {"discover", "formats", "hwloc"}) {
    expect_refusal("src/plan/b.cpp", "\"topology/" + part + "/a.hpp\"", "do no I/O");
  }
  expect_refusal("src/topology/model/b.hpp", "\"../formats/a.hpp\"", "do no I/O");
}

TEST_F(Layers, KeepPrivateHeadersOutOfInstalledOnes) {
  for (const char* file : {"device/b.hpp", "include/railyard/b.h"}) {
    for (const char* include : {"\"base/a.hpp\"", "<bootstrap/a.hpp>"}) expect_refusal(file, include, "are installed");
  }
}

TEST_F(Layers, RefuseWhatIsInNoLayer) {
  write("tests/a.hpp", "");
  expect_refusal("src/tools/b.cpp", "\"tests/a.hpp\"", "tests/a.hpp is in no layer");
  write("src/extras/a.cpp", "");
  const Outcome outcome = check();
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("src/extras/a.cpp: error: it is in no layer"));
}

TEST_F(Layers, DoNotPassATreeWithNoSources) {
  root += "/missing";
  EXPECT_THAT(check().err, HasSubstr("There are no sources"));
}

TEST_F(Layers, TellTheBuildWhichFilesAndFoldersToWatch) {
  ASSERT_EQ(check().status, 0);
  EXPECT_TRUE(std::filesystem::exists(stamp));
  EXPECT_THAT(contents_of(stamp + ".d"), AllOf(HasSubstr("/a\\ tree/src/gpu/a.hpp "), HasSubstr("/a\\ tree/src/gpu ")));
}

}  // namespace
}  // namespace railyard::test
