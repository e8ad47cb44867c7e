// Follows the manual as a reader would. README.md in this folder has the rules.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "docs/session.hpp"
#include "support/installed.hpp"
#include "support/job.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

bool cannot_run_here(const Step& step) {
  std::string needs = R"(\b(sudo|srun|torchrun|hipcc|nvcc|pip|gdb|zsh|fish|bench|perf)\b|scripts/|(^|[ /])build\b)";
  if (RAILYARD_TEST_MPI == 0) needs += "|mpirun|mpicxx";
  if (RAILYARD_TEST_FABRIC == 0) needs += "|--pretend-hosts";
  return testing::Value(step.command, ContainsRegex(needs));
}

std::string text_of(const CodeBlock& block) { return fmt::format("{}\n", fmt::join(block.lines, "\n")); }

void expect_as_told(const Step& step, const Outcome& outcome) {
  const bool may_have_findings = testing::Value(step.command, ContainsRegex("railyard (doctor|diff)"));
  EXPECT_TRUE(outcome.status == 0 || (outcome.status == 1 && may_have_findings)) << step.command << "\n" << outcome;
  if (step.shown.empty()) return;
  EXPECT_TRUE(abridges(step.shown, outcome.out)) << step.command << "\nthe page shows:\n" << step.shown << outcome;
}

class Reader : public Installed {
 protected:
  /// Returns how many commands it ran.
  std::size_t follow(const Page& page, const std::string& desk) const {
    SCOPED_TRACE(page.path.string());
    for (const CodeBlock& block : page.blocks) {
      const std::string name = file_name_of(block);
      if (!name.empty()) folder.write(std::filesystem::path(desk) / name, text_of(block));
    }
    std::vector<Step> steps = steps_of(page);
    std::erase_if(steps, cannot_run_here);
    const std::vector<Outcome> outcomes = type_in(steps, desk, environment());
    for (std::size_t i = 0; i < steps.size(); ++i) expect_as_told(steps[i], outcomes[i]);
    return steps.size();
  }

 private:
  Variables environment() const {
    Variables variables{{"HOME", folder.path()},
                        {"PATH", fmt::format("{}/bin:{}", prefix, std::getenv("PATH"))},
                        {"PKG_CONFIG_PATH", libraries + "/pkgconfig"}};
    for (const std::string& word : under_mpirun(1, {})) {
      const std::size_t equals = word.find('=');
      if (equals != std::string::npos) variables[word.substr(0, equals)] = word.substr(equals + 1);
    }
    return variables;
  }
};

TEST_F(Reader, GetsWhatEachPageShows) {
  namespace fs = std::filesystem;
  const fs::path home = folder.path();
  const std::vector<Page> pages = manual_pages();
  const fs::path first_desk = home / pages.front().path.filename();
  fs::create_directory_symlink(prefix, home / ".local");
  fs::create_directory(first_desk);
  fs::create_directory_symlink(prefix + "/share/doc/railyard/examples", first_desk / "examples");
  ASSERT_GT(follow(pages.front(), first_desk), 0U);

  for (auto page = pages.begin() + 1; page != pages.end(); ++page) {
    const fs::path desk = home / page->path.filename();
    fs::copy(first_desk, desk, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    follow(*page, desk);
  }
}

TEST(Manual, BuildsEachProgramThatItShows) {
  for (const Page& page : manual_pages()) {
    std::string recipes;
    for (const Step& step : steps_of(page)) recipes += step.command + "\n";
    for (const CodeBlock& block : page.blocks) {
      if (block.language == "cmake") recipes += text_of(block);
    }
    for (const CodeBlock& block : page.blocks) {
      if (!testing::Value(text_of(block), HasSubstr("int main("))) continue;
      EXPECT_NE(file_name_of(block), "") << page.path << " does not name this program:\n" << text_of(block);
      EXPECT_THAT(recipes, HasSubstr(file_name_of(block))) << page.path;
    }
  }
}

}  // namespace
}  // namespace railyard::test
