// `railyard env`, the completion scripts and the manual page.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "support/process.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

TEST(Env, ListsEverySettingWithItsSource) {
  const Variables variables{{"RAILYARD_HEAP_SIZE", " \"64M\""}, {"RAILYARD_TIMEOUT", ""}};
  const Outcome text = run({tool(), "env"}, variables);
  EXPECT_EQ(text.status, 0) << text;
  EXPECT_THAT(text.out, AllOf(ContainsRegex("RAILYARD_HEAP_SIZE +\\| 64M +\\| environment"),
                              ContainsRegex("RAILYARD_TIMEOUT +\\| 120 +\\| default")));
  const auto settings = nlohmann::json::parse(run({tool(), "env", "--format", "json"}, variables).out).at("settings");
  ASSERT_EQ(settings.size(), setting_specs().size());
  for (const auto& setting : settings) {
    const bool given = setting.at("name") == "RAILYARD_HEAP_SIZE";
    EXPECT_EQ(setting.at("source"), given ? "environment" : "default");
    EXPECT_EQ(setting.at("value"), given ? nlohmann::json("64M") : setting.at("default"));
  }
}

TEST(Env, ShowsWhatOtherLibrariesVariablesGiveTheirPrograms) {
  Variables variables{{"ROCSHMEM_HEAP_SIZE", "2G"}, {"SHMEM_SYMMETRIC_SIZE", "3M"}, {"ROCSHMEM_BACKEND", "'IPC'"}};
  EXPECT_THAT(run({tool(), "env"}, variables).out,
              AllOf(ContainsRegex("rocSHMEM programs +\\| 2G +\\| ROCSHMEM_HEAP_SIZE"),
                    ContainsRegex("OpenSHMEM programs +\\| 3M +\\| SHMEM_SYMMETRIC_SIZE"),
                    ContainsRegex("rocSHMEM programs +\\| p2p +\\| ROCSHMEM_BACKEND")));
  variables["RAILYARD_HEAP_SIZE"] = "1M";
  EXPECT_THAT(run({tool(), "env", "-f", "json"}, variables).out,
              AllOf(HasSubstr("ROCSHMEM_BACKEND"), Not(HasSubstr("2G"))));
}

TEST(Env, NeverShowsTheSecret) {
  for (const char* format : {"text", "json"}) {
    const Outcome outcome = run({tool(), "env", "-f", format}, {{"RAILYARD_SECRET", "sixteen-letters-here"},
                                                                {"RAILYARD_SECRT", "sixteen-letters-too"}});
    EXPECT_THAT(outcome.out + outcome.err, AllOf(HasSubstr("environment"), Not(HasSubstr("sixteen"))));
  }
}

TEST(Env, ListsABadValueAndRefusesIt) {
  const Outcome outcome = run({tool(), "env"}, {{"RAILYARD_LOG", "loud"}});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, HasSubstr("loud"));
  EXPECT_THAT(outcome.err, HasSubstr("it takes error, warning or info"));
}

TEST(Env, ListsABadValueOfAnotherLibraryAndRefusesIt) {
  for (const char* name : {"ROCSHMEM_BACKEND", "ROCSHMEM_HEAP_SIZE", "SHMEM_SYMMETRIC_SIZE"}) {
    const Outcome outcome = run({tool(), "env"}, {{name, "plenty"}});
    EXPECT_EQ(outcome.status, 2) << name;
    EXPECT_THAT(outcome.out, ContainsRegex(std::string("plenty +\\| ") + name));
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(name), HasSubstr("it takes")));
  }
}

TEST(Env, AMistypedNameGetsTheNearestInEachCommand) {
  for (const char* command : {"env", "topo", "plan"}) {
    EXPECT_THAT(run({tool(), command}, {{"RAILYARD_HEAPSIZE", "1M"}}).err,
                ContainsRegex("RAILYARD_HEAPSIZE is not a setting.*RAILYARD_HEAP_SIZE"))
        << command;
  }
}

TEST(Env, FillsTheTablesOfTheDocs) {
  const std::string page = contents_of(source_path("docs/settings.md"));
  EXPECT_EQ(page.substr(page.find("-->\n\n") + 5), run({tool(), "env", "--format", "markdown"}).out)
      << "run: sed -i '/^## The job/,$d' docs/settings.md && railyard env --format markdown >> docs/settings.md";
}

/// The first word of each line.
std::vector<std::string> offers_in(const Outcome& outcome) {
  EXPECT_THAT(outcome.err, IsEmpty());
  std::vector<std::string> offers;
  for (const std::string_view line : split(outcome.out, "\n")) offers.emplace_back(line.substr(0, line.find('\t')));
  return offers;
}

std::vector<std::string> bash_offers(const Command& words) {
  Command command{
      "bash", "-c",
      R"(source "$0"; COMP_WORDS=(railyard "$@") COMP_CWORD=$#; _railyard; printf '%s\n' "${COMPREPLY[@]}")",
      build_path("share/bash-completion/completions/railyard")};
  command.insert(command.end(), words.begin(), words.end());
  return offers_in(run(command));
}

TEST(Completion, BashOffersCommandsOptionsChoicesAndFiles) {
  const ScratchFolder folder;
  const std::string file = folder.write("my node.json", "");
  EXPECT_THAT(bash_offers({"e"}), UnorderedElementsAre("env", "explain"));
  EXPECT_THAT(bash_offers({"--v"}), ElementsAre("--version"));
  EXPECT_THAT(bash_offers({"plan", "--p"}), UnorderedElementsAre("--pe", "--pes"));
  EXPECT_THAT(bash_offers({"topo", ""}), Contains("--input"));
  EXPECT_THAT(bash_offers({"topo", "--format", "s"}), ElementsAre("svg"));
  EXPECT_THAT(bash_offers({"topo", "--format", "=", "s"}), ElementsAre("svg"));
  EXPECT_THAT(bash_offers({"plan", "--nodes", ""}), IsEmpty());
  EXPECT_THAT(bash_offers({"plan", "-i", folder.path() + "/m"}), ElementsAre(file));
  EXPECT_THAT(bash_offers({"diff", folder.path() + "/m"}), ElementsAre(file));
  EXPECT_THAT(bash_offers({"run", "-n", "2", "bas"}), Contains("bash"));
  EXPECT_THAT(bash_offers({"run", "-n", "2", "bash", "--p"}), IsEmpty());
}

TEST(Completion, FishOffersTheSame) {
  if (!is_installed("fish")) GTEST_SKIP() << "fish is not installed";
  const ScratchFolder home;
  const auto offers = [&](const std::string& line) {
    return offers_in(run({"fish", "-c", "source $argv[1]; complete -C $argv[2]",
                          build_path("share/fish/vendor_completions.d/railyard.fish"), line},
                         {{"HOME", home.path()}}));
  };
  EXPECT_THAT(offers("railyard ex"), ElementsAre("explain"));
  EXPECT_THAT(offers("railyard topo --format sv"), ElementsAre("svg"));
  EXPECT_THAT(offers("railyard plan --no"), ElementsAre("--nodes"));
}

// zsh completes only at a terminal, so a second one is driven through zpty.
TEST(Completion, ZshOffersTheSame) {
  if (!is_installed("zsh")) GTEST_SKIP() << "zsh is not installed";
  const Outcome outcome = run({"zsh", "-fc", R"(
    zmodload zsh/zpty
    zpty shell zsh -fi
    zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -uD; railyard() { print got: \$@; exit }"
    zpty -w shell $'railyard top\t--for\tsv\t'
    zpty -r shell output '*got: [a-z]*'$'\n'
    print $output)",
                               "zsh", build_path("share/zsh/site-functions")},
                              {{"TERM", "dumb"}}, std::chrono::seconds(60));
  EXPECT_THAT(outcome.out, HasSubstr("got: topo --format=svg")) << outcome;
}

TEST(ManualPage, RendersCleanlyWithEveryOptionAndSetting) {
  if (!is_installed("groff")) GTEST_SKIP() << "groff is not installed";
  const Outcome page = run({"groff", "-man", "-ww", "-Tascii", "-P-cbou", build_path("share/man/man1/railyard.1")});
  EXPECT_EQ(page.status, 0);
  EXPECT_THAT(page.err, IsEmpty());
  for (const SettingSpec& spec : setting_specs()) EXPECT_THAT(page.out, HasSubstr(std::string(spec.name)));
  for (const std::string& command : bash_offers({""})) {
    EXPECT_THAT(page.out, HasSubstr("railyard " + command + " [options]"));
    const std::string help = run({tool(), command, "--help"}).out;
    for (const std::string_view word : split(help, " ,\n")) {
      if (!word.starts_with("--")) continue;
      EXPECT_THAT(page.out, HasSubstr(std::string(word)));
    }
  }
}

TEST(ManualPage, IsInstalledWithTheCompletions) {
  const ScratchFolder prefix;
  const Outcome outcome = run({"cmake", "--install", build_path("src/tools/cli"), "--prefix", prefix.path()});
  ASSERT_EQ(outcome.status, 0) << outcome;
  for (const std::string file : {"man/man1/railyard.1", "bash-completion/completions/railyard",
                                 "zsh/site-functions/_railyard", "fish/vendor_completions.d/railyard.fish"}) {
    EXPECT_THAT(contents_of(prefix.path() + "/share/" + file), HasSubstr("explain")) << file;
  }
}

}  // namespace
}  // namespace railyard::test
