// Jobs that deadlock, and what their reports say.

#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "base/text.hpp"
#include "runtime/diagnosis/jobs.hpp"

namespace railyard::test {
namespace {

constexpr auto kHeadline = "a wait has lasted 3 s; if no PE is merely slow, the job is deadlocked:\n";

/// Starts a job in a scratch folder, where `script` then runs with the launcher's process as $job.
Outcome beside_waiting_job(const std::string& script, Variables variables) {
  const ScratchFolder folder;
  variables.insert({{"FOLDER", folder.path()}, {"railyard", tool()}});
  Command command{"bash", "-c",
                  R"(cd "$FOLDER"; "$@" 2>err & job=$!
                     status() { until "$railyard" status $job >status 2>&1 && grep -q "0, 2-3, host: in wait_until" status
                       do kill -0 $job || return; sleep 0.1; done; }
                  )" + script +
                      "\ntouch go; wait $job; status=$?; cat err >&2; exit $status",
                  "bash"};
  for (const std::string& word : under_run(4, diagnosed("waits-for-file"))) command.push_back(word);
  return run(command, variables, kJobLimit);
}

/// Each job sleeps for seconds, so all run side by side.
class Deadlock : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const auto start = [](const std::string& name, const Command& command, Variables variables = {}) {
      variables.insert({{"RAILYARD_TIMEOUT", "3"}, {"RAILYARD_ABORT_ON_TIMEOUT", "1"}});
      jobs_[name] = std::async(std::launch::async, run, command, variables, kJobLimit);
      // Init has the same timeout, so the jobs must not all start at once.
      std::this_thread::sleep_for(std::chrono::milliseconds(150));
    };
    const std::vector<std::pair<std::string, int>> sizes = {{"stopped-pe", 3},
                                                            {"host-word", 2},
                                                            {"kernel-word", 3},
                                                            {"many-threads", 2},
                                                            {"host-watch", 1},
                                                            {"kernel-watch", 1},
                                                            {"stream-word", 1},
                                                            {"private-word", 1},
                                                            {"lock-order", 2},
                                                            {"kernel-keeps-lock", 2},
                                                            {"lock-not-cleared", 1},
                                                            {"skipped-barrier", 4},
                                                            {"team-order", 4},
                                                            {"skipped-allocate", 2},
                                                            {"kernel-meets-host", 2},
                                                            {"missing-block", 1},
                                                            {"more-threads-than-notes", 1}};
    for (const auto& [name, pes] : sizes) start(name, under_run(pes, diagnosed(name)));
    start("openshmem", under_run(2, {build_path("tests/diagnosis_shmem_pe")}));
    jobs_["slow"] = std::async(std::launch::async, beside_waiting_job,
                               "until grep -q deadlocked err; do kill -0 $job || break; sleep 0.1; done; sleep 4",
                               Variables{{"RAILYARD_TIMEOUT", "3"}});
    const Command skips = diagnosed("skipped-barrier");
    if (RAILYARD_TESTS_MPI) start("mpi", under_mpirun(3, skips));
    if (RAILYARD_TESTS_MPI && RAILYARD_TESTS_PMIX)
      start("pmix", under_mpirun(3, skips), {{"RAILYARD_BOOTSTRAP", "pmix"}});
    if (RAILYARD_TESTS_FABRIC && why_no_namespaces().empty())
      start("two-machines", between_namespaces(2, diagnosed("lock-order")));
  }

  static void TearDownTestSuite() { jobs_.clear(); }

  static const Outcome& outcome_of(const std::string& name) { return jobs_.at(name).get(); }
  static bool has_run(const std::string& name) { return jobs_.contains(name); }

  /// Checks that the job has ended with one report.
  static std::string report_of(const std::string& name) {
    const Outcome& outcome = outcome_of(name);
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(kHeadline), HasSubstr("RAILYARD_ABORT_ON_TIMEOUT is set")));
    EXPECT_EQ(outcome.err.find(kHeadline), outcome.err.rfind(kHeadline)) << outcome;
    return outcome.err;
  }

  /// A group of waiters, with those lines in a row among its own.
  static auto has_group(const std::string& who_and_call, const std::string& lines = "") {
    return ContainsRegex("\n  " + who_and_call + " for [0-9.]+ s\n(    [^\n]*\n)*" + lines);
  }

  /// What addr2line says of the addresses that follow `label`.
  static std::string source_at(const std::string& report, const std::string& label, const std::string& program,
                               const std::string& options) {
    const std::size_t start = report.find(label + program + " ") + label.size() + program.size();
    Command command{"addr2line", options, build_path("tests/" + program)};
    for (const auto word : split(std::string_view(report).substr(start, report.find('\n', start) - start), " "))
      command.emplace_back(word);
    return run(command).out;
  }

  static std::string line_marked(const std::string& mark) {
    const std::string source = contents_of(source_path("tests/runtime/diagnosis/pe.cpp"));
    return "pe.cpp:" + std::to_string(1 + std::ranges::count(source.substr(0, source.find(mark)), '\n'));
  }

 private:
  static inline std::map<std::string, std::shared_future<Outcome>> jobs_;
};

TEST_F(Deadlock, AHostsWaitLeadsToItsLineAndItsAllocations) {
  const std::string report = report_of("host-word");
  ASSERT_THAT(report, has_group("PEs 0-1, host: in wait_until",
                                "    on offset 16 of allocation 2 \\(24 B\\)[^\n]*\n    wants > 1.5, has -0.5\n"));
  EXPECT_THAT(source_at(report, "called from ", "diagnosis_pe", "-ie"), HasSubstr(line_marked("the wait's line")));
  EXPECT_THAT(source_at(report, "made in ", "diagnosis_pe", "-ie"), HasSubstr(line_marked("the allocation's line")));
}

TEST_F(Deadlock, KernelsAreGroupedByWhatTheyFind) {
  const std::string word = "    on offset 12 of allocation 1 \\(512 B\\)[^\n]*\n    wants == 4711, has ";
  EXPECT_THAT(
      report_of("kernel-word"),
      AllOf(has_group("PEs 0, 2, kernel block 0 thread 0: in wait_until", word + "42\n"),
            has_group("PE 1, kernel block 0 thread 0: in wait_until", word + "-42\n"),
            has_group("PEs 0-2, host: in synchronize", "    called from diagnosis_pe 0x"), HasSubstr("addr2line")));
}

TEST_F(Deadlock, ThreadsWithAWordEachAreOneGroup) {
  EXPECT_THAT(report_of("many-threads"),
              AllOf(has_group("PEs 0-1, 16 kernel threads from block 1 thread 0 to block 1 thread 7: in wait_until",
                              "    on offsets 0 to 56 of allocation 1 [^\n]*\n    wants >= 1, has 0\n"),
                    has_group("PEs 0-1, host: in finalize .waiting for its kernels.")));
}

TEST_F(Deadlock, WaitersBeyondTheNotesAreCounted) {
  EXPECT_THAT(report_of("more-threads-than-notes"),
              ContainsRegex("PE 0, 3072 kernel threads|not listed: [0-9]+ more waiting threads"));
}

TEST_F(Deadlock, AWatchShowsItsWords) {
  EXPECT_THAT(report_of("host-watch"),
              has_group("PE 0, host: in wait_all",
                        "    wants all of 8 words == 1; they hold 1 \\(5 times\\), 0, 1 \\(2 times\\)\n"));
  EXPECT_THAT(report_of("kernel-watch"),
              has_group("PE 0, kernel block 0 thread 0: in wait_any",
                        "    on offset 16 of [^\n]*\n    wants any of 4 words != 0; they hold 0 \\(4 times\\)\n"));
}

TEST_F(Deadlock, AStreamsWaitIsAKernels) {
  EXPECT_THAT(report_of("stream-word"), has_group("PE 0, kernel block 0 thread 0: in wait_until",
                                                  "    on offset 8 of [^\n]*\n    wants >= 77, has 0\n"));
}

TEST_F(Deadlock, AWordOutsideTheHeapIsNamed) {
  EXPECT_THAT(report_of("private-word"), HasSubstr("on memory outside the symmetric heap"));
}

TEST_F(Deadlock, AGlobalVariableHasItsAddress) {
  const std::string report = report_of("openshmem");
  ASSERT_THAT(report, HasSubstr("wants > 0, has -5"));
  const std::string symbols = run({"nm", build_path("tests/diagnosis_shmem_pe")}).out;
  const std::string address = symbols.substr(symbols.find(" D never_set") - 16, 16);
  EXPECT_THAT(report, HasSubstr("on the global variable at diagnosis_shmem_pe 0x" +
                                address.substr(address.find_first_not_of('0')) + "\n"));
}

TEST_F(Deadlock, LocksTakenInTwoOrdersNameTheirHolders) {
  for (const std::string job : {"lock-order", "two-machines"}) {
    if (!has_run(job)) GTEST_SKIP() << "two machines need libfabric and network namespaces";
    EXPECT_THAT(
        report_of(job),
        AllOf(has_group("PE 0, host: in lock", "    on offset 8 of [^\n]*\n    the lock is held by PE 1, host\n"),
              has_group("PE 1, host: in lock", "    on offset 0 of [^\n]*\n    the lock is held by PE 0, host\n")));
  }
}

TEST_F(Deadlock, AKernelThatKeptALockIsNamed) {
  EXPECT_THAT(report_of("kernel-keeps-lock"), has_group("PE 0, kernel block 1 thread 2: in lock",
                                                        "    the lock is held by PE 1, kernel block 1 thread 2\n"));
}

TEST_F(Deadlock, ALockThatWasNotClearedHasNoHolder) {
  EXPECT_THAT(report_of("lock-not-cleared"), HasSubstr("no PE says that it holds the lock; its word must start as 0"));
}

TEST_F(Deadlock, ThePeThatSkipsABarrierIsNamed) {
  EXPECT_THAT(report_of("skipped-barrier"),
              AllOf(has_group("PEs 0-1, 3, host: in barrier", "    the team is PEs 0-3; not reached by PE 2\n"),
                    HasSubstr("  PE 2: in no long wait of Railyard's\n")));
}

TEST_F(Deadlock, EachBootstrapGivesOneReport) {
  for (const std::string job : {"mpi", "pmix"}) {
    if (!has_run(job)) GTEST_SKIP() << "this build lacks " << job;
    EXPECT_THAT(report_of(job),
                has_group("PEs 0-1, host: in barrier", "    the team is PEs 0-2; not reached by PE 2\n"));
  }
}

TEST_F(Deadlock, AllocateIsACollective) {
  EXPECT_THAT(report_of("skipped-allocate"),
              AllOf(has_group("PE 0, host: in allocate", "    the team is PEs 0-1; not reached by PE 1\n"),
                    has_group("PE 1, host: in wait_until")));
}

TEST_F(Deadlock, TeamsThatWaitForEachOther) {
  EXPECT_THAT(report_of("team-order"),
              AllOf(has_group("PE 1, host: in reduce", "    the team is PEs 1, 3; not reached by PE 3\n"),
                    has_group("PEs 0, 2-3, host: in barrier", "    the team is PEs 0-3; not reached by PE 1\n")));
}

TEST_F(Deadlock, AKernelsBarrierDoesNotMeetAHosts) {
  EXPECT_THAT(
      report_of("kernel-meets-host"),
      AllOf(has_group("PE 0, kernel block 0 thread 0: in barrier", "    the team is PEs 0-1; not reached by PE 1\n"),
            has_group("PE 1, host: in barrier", "    the team is PEs 0-1; not reached by PE 0\n")));
}

TEST_F(Deadlock, ABlockThatSkipsTheGridsCollectiveIsCounted) {
  EXPECT_THAT(report_of("missing-block"), HasSubstr("1 of the grid's 2 blocks have reached it"));
}

TEST_F(Deadlock, TheOthersReportWithoutAStoppedPe0) {
  EXPECT_THAT(report_of("stopped-pe"),
              AllOf(has_group("PEs 1-2, host: in barrier", "    the team is PEs 0-2; perhaps not reached by PE 0\n"),
                    HasSubstr("  PE 0: no answer")));
}

TEST_F(Deadlock, ByDefaultTheJobGoesOnAfterOneReport) {
  const Outcome& outcome = outcome_of("slow");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(std::string("warning: ") + kHeadline), HasSubstr("wants == 3, has 0")));
  EXPECT_EQ(outcome.err.find(kHeadline), outcome.err.rfind(kHeadline)) << outcome;
}

TEST(Status, TheOwnerGetsWaitsAndCountersAndTheTraceSoFar) {
  const Outcome outcome = beside_waiting_job(
      R"(status; cat status; "$railyard" trace trace.json -f csv)",
      {{"RAILYARD_TRANSPORTS", RAILYARD_TESTS_FABRIC ? "fabric" : "p2p"}, {"RAILYARD_TRACE", "trace.json"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("PEs 0, 2-3, host: in wait_until"), HasSubstr("wants == 3, has 0"),
                    HasSubstr("PE 1: in no long wait"),
                    HasSubstr(RAILYARD_TESTS_FABRIC ? "PE 1: rail tcp: sent" : "PE 1: nothing took the network"),
                    HasSubstr("0,never ended,wait_until,1,")));
  EXPECT_THAT(outcome.err, Not(HasSubstr("deadlocked")));
}

TEST(Status, AnotherUserGetsNothing) {
  if (geteuid() != 0 || !is_installed("setpriv") || !is_installed("pgrep"))
    GTEST_SKIP() << "it takes root, setpriv and pgrep";
  // The tool gives up by itself, so a client that does not is needed to see that the PE refuses too.
  const Outcome outcome = beside_waiting_job(R"sh(status; cp "$railyard" tool; chmod 755 . tool
      other() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
      other ./tool status $job 2>&1
      pe=$(pgrep -n -P "$(pgrep -P $job)")
      name=$(grep -om1 "railyard/[0-9a-f]*/$pe\$" /proc/net/unix) || exit
      client='socket(S, AF_UNIX, SOCK_STREAM, 0); connect(S, pack_sockaddr_un("\0$ARGV[0]") =~ s/(?<=\d)\0+$//r) or die; print length(join "", <S>)'
      echo "other: $(other perl -MSocket -e "$client" "$name"), owner: $(perl -MSocket -e "$client" "$name")")sh",
                                             {});
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("belongs to user 0, who alone may ask it"), ContainsRegex("other: 0, owner: [1-9]")))
      << outcome;
}

TEST(Status, AProcessWithoutAJobIsRefused) {
  const Outcome outcome = run({"sh", "-c", R"(exec "$0" status $$)", tool()});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("is neither a PE between init and finalize nor the launcher of one"));
}

}  // namespace
}  // namespace railyard::test
