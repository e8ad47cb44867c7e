#include <gmock/gmock.h>

#include <filesystem>
#include <thread>

#include "base/text.hpp"
#include "support/job.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr std::chrono::seconds kLimit{30};

std::string pe() { return build_path("lib/bootstrap_pe"); }
Command shell(const std::string& script) { return {"sh", "-c", script}; }

/// The script gets a child in a session of its own, which ignores SIGTERM. Both print their pids.
Command with_stubborn_child(const std::string& script) {
  return shell("trap '' TERM; setsid sleep 100 & echo $! $$; " + script);
}

void expect_all_gone(const std::string& numbers) {
  const auto processes = split(numbers, " \n");
  EXPECT_GE(processes.size(), 2);
  for (const std::string_view process : processes) {
    const auto runs = [&] { return !contents_of("/proc/" + std::string(process) + "/cmdline").empty(); };
    for (int i = 0; i < 1000 && runs(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    EXPECT_FALSE(runs()) << process;
  }
}

TEST(Run, StartsPesThatJoinTwice) {
  const Outcome outcome = run(under_run(8, {pe()}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(split(outcome.out, "\n").size(), 16);
  EXPECT_THAT(outcome.out, HasSubstr("round 1: PE 7 of 8 in group 0"));
  EXPECT_EQ(outcome.err, "");
}

TEST(Run, DealsPesToPretendedHosts) {
  const auto groups = [](const std::string& placement) {
    const std::string out = run(under_run(5, {pe()}, {"--pretend-hosts", "2", "--placement", placement})).out;
    std::string digits;
    for (int rank = 0; rank < 5; ++rank) {
      const std::string prefix = "PE " + std::to_string(rank) + " of 5 in group ";
      digits += out.at(out.find(prefix) + prefix.size());
    }
    return digits;
  };
  EXPECT_EQ(groups("block"), "00011");
  EXPECT_EQ(groups("Round-Robin"), "01010");
}

TEST(Run, RunsPlainProgramsWithTheirOwnArguments) {
  EXPECT_EQ(run(under_run(2, {"printf", "[%s]", "-n", "--help", "", "a b", "[x,y]", "run", "--", "++"})).out,
            "[-n][--help][][a b][[x,y]][run][--][++][-n][--help][][a b][[x,y]][run][--][++]");
  EXPECT_EQ(run(under_run(1, {"echo", "-n", "a"}, {"--"})).out, "a");
  EXPECT_EQ(run(shell("echo hello | " + tool() + " run -n 3 sh -c 'sed s/^/$RAILYARD_RUN_RANK/'")).out, "0hello\n");
}

TEST(Run, RefusesBadUsage) {
  const auto refuses = [](const Command& command, const char* message, const Variables& variables = {}) {
    const Outcome outcome = run(command, variables);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  };
  refuses(under_run(0, {"true"}), "1 to 1024");
  refuses(under_run(2, {}), "program");
  refuses(under_run(2, {"true"}, {"--pretend-host", "2"}), "--pretend-host");
  refuses(under_run(2, {"true"}, {"--pretend-hosts", "3"}), "at least as many PEs");
  refuses(under_run(2, {"/no/such/program"}), "cannot run '/no/such/program': No such file");
  refuses(under_run(2, {source_path("tests/python/scenarios.py")}), "; write python ");
  refuses(under_run(2, {"true"}), "RAILYARD_HEAP_SIZE", {{"RAILYARD_HEAP_SIZE", "lots"}});
}

TEST(Run, TheLauncherAndTheOthersNameThePeThatFailed) {
  const auto names = [](const Command& program, const std::string& cause, const Variables& variables = {}) {
    const Outcome outcome = run(under_run(3, program), variables, kLimit);
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, AllOf(testing::ContainsRegex("railyard: error: .*" + cause),
                                   testing::ContainsRegex("caught: [^\n]*" + cause + ".*caught: [^\n]*" + cause)));
  };
  names({pe(), "die"}, "PE 1 was killed by signal 9");
  names({pe(), "exit"}, "PE 1 exited with status 0 without calling finalize");
  names({pe(), "abort"}, "PE 1 failed: the disk is full");
  names({pe(), "leave"}, "PE 1 is in finalize");
  names(shell("test $RAILYARD_RUN_RANK = 1 && exec sleep 9; exec " + pe()), "waited 2 s in init for PE 1;",
        {{"RAILYARD_TIMEOUT", "2"}});
  names(shell("test $RAILYARD_RUN_RANK = 2 || exec " + pe()), "PE 2 exited with status 0 while others wait");
  names(shell("test $RAILYARD_RUN_RANK = 2 && exit 7; exec " + pe()), "PE 2 exited with status 7");
}

TEST(Run, ASecondProcessCannotTakeARank) {
  const std::string script = pe() + " stall 0 | { read -r line; " + pe() + "; kill $PPID; }";
  EXPECT_THAT(run(under_run(1, shell(script)), {}, kLimit).err, HasSubstr("must unset the RAILYARD_RUN_* variables"));
}

TEST(Run, LeavesNoProcessWhenAPeFails) {
  const Outcome outcome =
      run(under_run(2, with_stubborn_child("test $RAILYARD_RUN_RANK = 0 && wait; exit 3")), {}, kLimit);
  EXPECT_EQ(outcome.status, 1) << outcome;
  expect_all_gone(outcome.out);
}

TEST(Run, LeavesNoProcessWhenTheLauncherIsKilled) {
  // The PE's parent is the supervisor, and its process group is the launcher's.
  const std::string launcher = "$(cut -d' ' -f4 /proc/$PPID/stat)";
  for (const auto& [blow, status] :
       {std::pair{"-TERM " + launcher, 143}, std::pair{"-KILL " + launcher, 137},
        std::pair{std::string("-KILL $PPID"), 1}, std::pair{std::string("-KILL 0"), 137}}) {
    Command command = under_run(1, with_stubborn_child("kill " + blow + "; wait"));
    command.insert(command.begin(), "setsid");
    const Outcome outcome = run(command, {}, kLimit);
    EXPECT_EQ(outcome.status, status) << blow << "\n" << outcome;
    expect_all_gone(outcome.out);
  }
}

}  // namespace
}  // namespace railyard::test
