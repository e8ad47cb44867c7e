// What an install shows to its users: headers, dynamic symbols and paths.

#include <gmock/gmock.h>

#include <set>

#include "base/text.hpp"
#include "support/installed.hpp"

namespace railyard::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::vector<fs::path> files_under(const std::string& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && !entry.is_symlink()) files.push_back(entry.path());
  }
  return files;
}

/// "put" of "railyard::detail::put(void*)", and "json" of "railyard::planner::Plan::json[abi:cxx11]() const".
std::string_view plain_name(std::string_view symbol) {
  symbol = symbol.substr(0, symbol.find_first_of("(["));
  return symbol.substr(symbol.find_last_of(":~") + 1);
}

TEST_F(Installed, LibrariesAreVersionedAndExportOnlyWhatTheHeadersName) {
  std::string headers;
  for (const fs::path& header : files_under(prefix + "/include")) headers += contents_of(header);
  const std::vector<std::string_view> words = split(headers, " \n(){};:*&<>,");
  const std::set<std::string_view> declared(words.begin(), words.end());

  for (const std::string_view name : split(RAILYARD_TARGETS " plan shmem", " ")) {
    const std::string file = "librailyard-" + std::string(name) + ".so";
    const std::string library = libraries + "/" + file;
    EXPECT_THAT(output_of({"objdump", "-p", library}), ContainsRegex("SONAME +" + file + "\\.[0-9]+\\.[0-9]+\n"));
    const std::string symbols = output_of({"nm", "-DCj", "--defined-only", library});
    EXPECT_THAT(symbols, Not(testing::IsEmpty())) << file;
    for (const std::string_view symbol : split(symbols, "\n")) {
      // Macros spell OpenSHMEM's names.
      if (name == "shmem" && (symbol.starts_with("shmem_") || symbol.starts_with("pshmem_"))) continue;
      EXPECT_TRUE(declared.contains(plain_name(symbol))) << file << " exports " << symbol;
      if (symbol.find("::") == std::string_view::npos) continue;
      EXPECT_THAT(std::string(symbol), ContainsRegex("^([a-z ]+ for )?railyard(_hip)?::")) << file;
    }
  }
}

TEST_F(Installed, EachPublicHeaderCompilesAlone) {
  const std::string ours = prefix + "/include/railyard";
  const auto compile_alone = [&](const std::string& package, const fs::path& header, const std::string& language) {
    compile_with(package, {"cc", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-include", header, "-x", language,
                           "/dev/null"});
  };
  int count = 0;
  for (const fs::path& header : files_under(ours)) {
    const std::string name = header.lexically_relative(ours);
    if (header.parent_path() == ours || name.starts_with("faces/rocshmem/") || name.starts_with("faces/hip_on_cpu/") ||
        name.starts_with("faces/cuda_on_hip/") || name == "faces/nvshmem/nvshmem_host.h") {
      compile_alone("railyard-cpu", header, "c++");
      ++count;
    }
  }
  EXPECT_GT(count, 0);
  for (const char* const name : {"shmem.h", "shmemx.h", "pshmem.h", "mpp/shmem.h", "mpp/shmemx.h"}) {
    compile_alone("railyard-shmem", ours + "/faces/openshmem/" + name, "c");
  }
  compile_alone("railyard-shmem", ours + "/faces/openshmem/shmem.h", "c++");
  compile_alone("railyard-shmem", ours + "/detail/abi.h", "c");
}

TEST_F(Installed, NothingLeadsBackToTheBuildOrTheFirstPrefix) {
  for (const fs::path& file : files_under(prefix)) {
    std::string text = contents_of(file);
    if (text.starts_with("\177ELF")) text = output_of({"objdump", "-p", file});  // debug information may name sources
    for (const std::string& path : {build_path("lib"), source_path("include"), folder.path() + "/first"}) {
      EXPECT_FALSE(testing::Value(text, HasSubstr(path))) << file << " names " << path;
    }
  }
}

}  // namespace
}  // namespace railyard::test
