#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/job.hpp"
#include "tools/doctor/diagnosis.hpp"
#include "tools/doctor/healthy.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;

class DoctorCommand : public testing::Test {
 protected:
  std::string file_of(const Snapshot& made) const {
    return folder.write(made.machine.host + ".json", write_snapshot(made.machine, made.condition));
  }

  static Snapshot ailing(int host) {
    Snapshot made = healthy_machine(host);
    made.condition.numa_balancing = true;
    return made;
  }

  ScratchFolder folder;
};

TEST_F(DoctorCommand, PassesAHealthySnapshotInOneScreen) {
  const Outcome outcome = run({tool(), "doctor", "--input", file_of(healthy_machine())});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, EndsWith("node1: no findings.\n"));
  EXPECT_LE(std::ranges::count(outcome.out, '\n'), 24);
}

TEST_F(DoctorCommand, FailsAHealthCheckUnlessTheFindingIsIgnored) {
  const std::string file = file_of(ailing(1));
  const Outcome outcome = run({tool(), "doctor", "--input", file, "--format", "json"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  const auto report = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(report.at("ok"), false);
  EXPECT_EQ(report.at("findings").at(0).at("code"), "numa-balancing");
  EXPECT_EQ(run({tool(), "doctor", "--input", file, "--ignore", "acs-on,NUMA-balancing"}).status, 0);
  EXPECT_EQ(run({tool(), "doctor", "--input", file, "--ignore", "numa"}).status, 2);
  EXPECT_EQ(run({tool(), "doctor", "--input", file + ".missing"}).status, 2);
}

TEST_F(DoctorCommand, SaysOnceWhatSeveralMachinesShare) {
  EXPECT_THAT(
      run({tool(), "doctor", "--input", file_of(ailing(1)), file_of(healthy_machine(2)), file_of(ailing(3))}).out,
      AllOf(HasSubstr("[numa-balancing] on node1, node3, the kernel"), EndsWith("2 findings.\n")));
}

TEST_F(DoctorCommand, ChecksEveryHostOfADumpAndComparesThem) {
  const auto host = [](int hash, int links) {
    return fmt::format(R"(<cpu host_hash="{}" numaid="0"><pci busid="01:00.0"><gpu sm="100">
      <nvlink count="{}" tclass="0x068000"/></gpu></pci></cpu>)",
                       hash, links);
  };
  const std::string dump = folder.write("rack.xml", "<system>" + host(1, 18) + host(2, 18) + host(3, 0) + "</system>");
  const Outcome outcome = run({tool(), "doctor", "-i", dump, "--ignore", "no-rdma"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("[gpu-links-lost] on rack-0x3, GPU 0000:01:00.0 has no NVLink"),
                                 HasSubstr("rack-0x1, rack-0x2, rack-0x3: 1 finding")));
  EXPECT_EQ(outcome.err, "");
}

TEST_F(DoctorCommand, DrawsNoConclusionThatAMatrixCannotSupport) {
  for (const char* matrix :
       {"GPU0 GPU1\nGPU0 0 XGMI\nGPU1 XGMI 0", "GPU0 GPU1 GPU2\nGPU0 X NV2 NV1\nGPU1 NV2 X NV2\nGPU2 NV1 NV2 X"}) {
    const Outcome outcome = run({tool(), "doctor", "-i", folder.write("m.txt", matrix), "-f", "json"});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(nlohmann::json::parse(outcome.out).at("checks").at(0).at("status"), "unknown");
  }
}

TEST_F(DoctorCommand, TellsOfThisMachinesSnapshotWhatItTellsOfThisMachine) {
  const std::string copy =
      run({tool(), "topo", "--input", folder.write("own.json", run({tool(), "topo", "-f", "json"}).out), "-f", "json"})
          .out;
  EXPECT_THAT(copy, HasSubstr("locked_kib"));
  EXPECT_EQ(run({tool(), "doctor", "--input", folder.write("copy.json", copy)}).out, run({tool(), "doctor"}).out);
}

TEST_F(DoctorCommand, PrintsOneReportUnderALauncher) {
  const Command doctor{"env", "RAILYARD_TRANSPORTS=p2p,fabric", tool(), "doctor", "--format", "json"};
  const auto last_check = [](const Outcome& outcome) {
    return nlohmann::json::parse(outcome.out).at("checks").back().at("check");
  };
  EXPECT_EQ(last_check(run(under_run(4, doctor, {"--pretend-hosts", "2"}))), "reach");
  if (RAILYARD_TESTS_MPI != 0) {
    EXPECT_EQ(last_check(run(under_mpirun(2, doctor))), "cpu-binding");
  }
  EXPECT_THAT(run({tool(), "doctor", "--alone"}, {{"RANK", "1"}, {"WORLD_SIZE", "2"}}).out, HasSubstr("finding"));
}

TEST_F(DoctorCommand, HasEachCodeAndARealReportInTheDocs) {
  const std::string page = contents_of(source_path("docs/doctor.md"));
  EXPECT_THAT(page,
              HasSubstr("json\n" + run({tool(), "doctor", "-i", source_path("examples/machines/eight-gpus.json")}).out +
                        "```"));
  for (const std::string_view code : doctor::finding_codes())
    EXPECT_THAT(page, HasSubstr(fmt::format("| `{}` |", code)));
}

}  // namespace
}  // namespace railyard::test
