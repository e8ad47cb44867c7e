// Live discovery over real verbs. CTest runs this program inside scripts/rdma-vm, with 2 NUMA nodes and 2 NICs.

#include "support/process.hpp"
#include "topology/discover/discover.hpp"
#include "topology/discover/sysfs.hpp"
#include "topology/machines.hpp"

namespace railyard::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class SoftRoce : public testing::Test {
 protected:
  void SetUp() override {
    // Only that guest has this address, and only a guest may be changed as the last test does.
    if (Sysfs("/sys").text("class/net/nic1/address") != "52:54:00:00:00:01") {
      GTEST_SKIP() << "run it under scripts/rdma-vm --numa 2 --nics 2";
    }
  }

  static void change(const Command& command) {
    const Outcome outcome = run(command, {{"PATH", "/usr/sbin:/usr/bin"}});
    ASSERT_EQ(outcome.status, 0) << outcome;
  }
};

TEST_F(SoftRoce, EachNicHasItsNodeSwitchAndGids) {
  const Machine machine = discover({});
  EXPECT_THAT(machine.numa, ElementsAre(NumaNode{0, {0}, {}, {10, 20}, 0}, NumaNode{1, {1}, {}, {20, 10}, 1}));
  EXPECT_THAT(machine.gpus, IsEmpty());
  EXPECT_THAT(machine.warnings, IsEmpty());
  ASSERT_EQ(machine.nics.size(), 2U);
  EXPECT_EQ(machine.nics[0].numa, 0);
  const Nic& nic = machine.nics[1];
  EXPECT_EQ(nic.name, "rxe1");
  EXPECT_EQ(nic.bus, std::nullopt);
  EXPECT_EQ(nic.numa, 1);
  EXPECT_THAT(nic.bridges, ElementsAre(at("41:00.0")));
  ASSERT_TRUE(nic.usable && nic.ports.size() == 1 && nic.ports[0].active);
  EXPECT_EQ(nic.ports[0].link, LinkLayer::ethernet);
  EXPECT_EQ(nic.ports[0].mtu, 4096);
  EXPECT_THAT(nic.ports[0].gids, ElementsAre(Gid{0, GidType::roce_v2, *parse_gid("fe80::5054:ff:fe00:1"), 64, "nic1"},
                                             Gid{1, GidType::roce_v2, *parse_gid("192.0.2.2"), 24, "nic1"}));
}

TEST_F(SoftRoce, AFileAddsGpusAndMovesANicThatKeepsItsGids) {
  const ScratchFolder folder;
  Settings settings;
  settings.topo_file =
      folder.write("vm.json", R"({"railyard": 1, "gpus": [{"bus": "a0:00.0", "numa": 0}, {"bus": "b0:00.0", "numa": 1}],
    "nics": [{"name": "rxe0", "bus": "b1:00.0", "numa": 1}]})");
  const Machine machine = discover(settings);
  const Machine plain = discover({});
  EXPECT_THAT(machine.gpus, ElementsAre(Gpu{at("a0:00.0"), 0}, Gpu{at("b0:00.0"), 1}));
  ASSERT_EQ(machine.nics.size(), 2U);
  EXPECT_EQ(machine.nics[0].bus, at("b1:00.0"));
  EXPECT_EQ(machine.nics[0].numa, 1);
  EXPECT_EQ(machine.nics[0].ports, plain.nics[0].ports);
  EXPECT_EQ(machine.nics[1], plain.nics[1]);
}

// The rest changes the guest, so it comes last.
TEST_F(SoftRoce, SeesANewAddressAPortGoDownAndAMissingDeviceFile) {
  change({"ip", "address", "add", "2001:db8::7/56", "dev", "nic0"});
  change({"ip", "link", "set", "nic1", "down"});
  Machine machine = discover({});
  EXPECT_THAT(machine.nics.at(0).ports.at(0).gids,
              Contains(Gid{2, GidType::roce_v2, *parse_gid("2001:db8::7"), 56, "nic0"}));
  EXPECT_FALSE(machine.nics.at(1).ports.at(0).active);

  change({"mount", "-t", "tmpfs", "empty", "/dev/infiniband"});
  machine = discover({});
  EXPECT_FALSE(machine.nics.at(0).usable);
  EXPECT_THAT(machine.warnings, Contains(HasSubstr("cannot open rxe0")));
}

}  // namespace
}  // namespace railyard::test
