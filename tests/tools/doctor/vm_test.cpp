// Real verbs. CTest runs this program inside scripts/rdma-vm, with 2 NUMA nodes and a Soft-RoCE NIC on each.

#include <gmock/gmock.h>

#include "support/job.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class DoctorInVm : public testing::Test {
 protected:
  void SetUp() override {
    // Only that guest has this address, and only a guest may be changed as these tests do.
    if (run({"cat", "/sys/class/net/nic1/address"}).out != "52:54:00:00:00:01\n") {
      GTEST_SKIP() << "run it under scripts/rdma-vm --numa 2 --nics 2";
    }
  }

  void TearDown() override {
    if (!repair_.empty()) shell(repair_);
  }

  void spoil(const std::string& change, std::string repair) {
    repair_ = std::move(repair);
    shell(change);
  }

  static void shell(const std::string& script) {
    const Outcome outcome = run({"sh", "-ec", script}, {{"PATH", "/usr/sbin:/usr/bin"}});
    ASSERT_EQ(outcome.status, 0) << outcome;
  }

  static Command joined(Command first, const Command& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  static Command without(const std::string& capability) {
    return {"setpriv", "--bounding-set", "-" + capability, "--inh-caps", "-" + capability};
  }

  /// What doctor prints, when started through `wrapper`.
  static std::string findings(const Command& wrapper = {}, int status = 1) {
    const Outcome outcome = run(joined(wrapper, {tool(), "doctor"}));
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome.out;
  }

  static void expect_in_doctor_and_job(const std::string& code, const std::string& cause, const std::string& remedy,
                                       const Command& wrapper = {}) {
    EXPECT_THAT(findings(wrapper), AllOf(HasSubstr(code + " rxe0"), HasSubstr(cause), HasSubstr(remedy)));
    const Outcome job = run(joined(wrapper, under_run(2, {build_path("tests/runtime_placement_pe")})),
                            {{"RAILYARD_TRANSPORTS", "verbs"}});
    EXPECT_NE(job.status, 0);
    EXPECT_THAT(job.err,
                AllOf(HasSubstr("cannot open rxe0"), HasSubstr(cause), HasSubstr(remedy), HasSubstr("has no route")));
  }

  static Outcome between_two_hosts() {
    return run(under_run(3, {tool(), "doctor"}, {"--pretend-hosts", "2"}), {{"RAILYARD_TIMEOUT", "20"}});
  }

 private:
  std::string repair_;
};

TEST_F(DoctorInVm, AHealthyMachineHasNoFindingAndEachRailReachesEach) {
  const Outcome outcome = between_two_hosts();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("rxe0 | ok   | ok\nrxe1 | ok   | ok\n"), HasSubstr("no findings.\n")));
}

TEST_F(DoctorInVm, ACutRailIsNamed) {
  spoil("tc qdisc add dev nic1 root netem loss 100%", "tc qdisc del dev nic1 root");
  const Outcome outcome = between_two_hosts();
  EXPECT_EQ(outcome.status, 1) << outcome;
  // Traffic within one device never reaches the wire.
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("rxe0 \\| ok +\\| failed\nrxe1 \\| failed \\| ok\n"),
                                 ContainsRegex("\\[rail-unreachable\\] rxe0 on .* does not reach rxe1")));
}

TEST_F(DoctorInVm, ALowLimitOnLockedMemoryMattersOnlyWithoutTheCapability) {
  const Command limited{"prlimit", "--memlock=8388608"};
  EXPECT_THAT(findings(limited, 0), HasSubstr("CAP_IPC_LOCK"));
  EXPECT_THAT(findings(joined(limited, without("ipc_lock"))), HasSubstr("[locked-memory] a process may lock 8 MiB"));
}

TEST_F(DoctorInVm, GpusBringTheirOwnChecks) {
  const ScratchFolder folder;
  const std::string file = folder.write("gpus.json", R"({"railyard": 1, "gpus": [{"bus": "a0:00.0", "numa": 1}]})");
  spoil("echo 1 > /proc/sys/kernel/numa_balancing", "");
  EXPECT_THAT(findings({"env", "RAILYARD_TOPO_FILE=" + file, "taskset", "--cpu-list", "0"}),
              AllOf(HasSubstr("[numa-balancing]"), HasSubstr("[cpu-binding]")));
}

TEST_F(DoctorInVm, AMissingDeviceFile) {
  spoil("mount -t tmpfs empty /dev/infiniband", "umount /dev/infiniband");
  expect_in_doctor_and_job("[cannot-open]", "under /dev/infiniband is missing", "--device /dev/infiniband");
}

TEST_F(DoctorInVm, AForbiddenDeviceFile) {
  spoil("chmod 0 /dev/infiniband/uverbs*", "chmod 666 /dev/infiniband/uverbs*");
  expect_in_doctor_and_job("[cannot-open]", "may not open", "chmod a+rw", without("dac_override"));
}

TEST_F(DoctorInVm, AMissingProvider) {
  spoil("mount -t tmpfs empty /etc/libibverbs.d", "umount /etc/libibverbs.d");
  expect_in_doctor_and_job("[no-provider]", "no provider that matches", "ibverbs-providers");
}

TEST_F(DoctorInVm, AProviderOfAnotherDriver) {
  const std::string providers = "cd /usr/lib/*/libibverbs; ";
  spoil(providers + "mount --bind libsiw-* librxe-*", providers + "umount librxe-*");
  expect_in_doctor_and_job("[no-provider]", "no provider that matches", "ibverbs-providers");
}

TEST_F(DoctorInVm, ASmallerMtu) {
  spoil("ip link set nic1 mtu 1500", "ip link set nic1 mtu 4200");
  EXPECT_THAT(findings(), AllOf(HasSubstr("[mtu-mismatch] rxe1 has an MTU of 1024"), HasSubstr("set nic1 mtu 4200")));
}

TEST_F(DoctorInVm, AMissingAddress) {
  spoil("ip address del 192.0.2.2/24 dev nic1", "ip address add 192.0.2.2/24 dev nic1");
  EXPECT_THAT(findings(), HasSubstr("[gid-missing] rxe1 has only link-local GIDs"));
}

TEST_F(DoctorInVm, APortThatIsDown) {
  spoil("ip link set nic1 down", "ip link set nic1 up");
  EXPECT_THAT(findings(), HasSubstr("[port-down] rxe1 is down"));
}

}  // namespace
}  // namespace railyard::test
