// Who rings the NICs for kernels, and how many send queues they get.

#include "plan/builder.hpp"
#include "plan/routes/doorbell_choice.hpp"

namespace railyard::test {
namespace {

using testing::HasSubstr;

Plan plan_with_nic(const std::string& name, const Environment& settings = {}) {
  Machine host = machine(1);
  add_gpu(host, 0x12, 0, {0x10});
  add_nic(host, name, 0x13, 0, {0x10});
  return plan_of({host, host}, settings);
}

TEST(Doorbell, EachFamilyAndSettingHasItsRinger) {
  const std::map<std::string, std::string> ringers{{"mlx5_0", "gpu gpu proxy"},
                                                   {"bnxt_re0", "proxy gpu proxy"},
                                                   {"ionic_0", "proxy gpu proxy"},
                                                   {"irdma0", "proxy proxy proxy"},
                                                   {"rocep5s0", "proxy proxy proxy"}};
  for (const auto& [nic, expected] : ringers) {
    std::string found;
    for (const char* setting : {"auto", " Any", "PROXY"}) {
      found += " " + std::string(to_string(plan_with_nic(nic, {{"DOORBELL", setting}}).doorbell(0).ringer));
    }
    EXPECT_EQ(found.substr(1), expected) << nic;
  }
  EXPECT_EQ(plan_with_nic("ionic_0", {{"DOORBELL", "cpu"}}).doorbell(1).ringer, Doorbell::cpu);
}

TEST(Doorbell, TheProxyComesWithItsReasonAndRemedy) {
  const auto why = [](const Plan& plan) { return plan.doorbell(0).explanation(); };
  EXPECT_THAT(why(plan_with_nic("ionic_0")), HasSubstr("RAILYARD_DOORBELL=any"));
  EXPECT_THAT(why(plan_with_nic("rocep5s0")), HasSubstr("init will ask the device"));
  EXPECT_THAT(why(plan_with_nic("mlx5_0", {{"FAILOVER", "1"}})), HasSubstr("RAILYARD_FAILOVER=0"));
  EXPECT_THAT(why(plan_with_nic("mlx5_0", {{"NET_GDR_LEVEL", "LOC"}})), HasSubstr("does not reach the GPU's memory"));
}

TEST(Doorbell, AForcedRingerThatCannotBeIsAnError) {
  const auto forced = [](const std::string& nic, Environment settings) {
    settings["DOORBELL"] = "gpu";
    return [=] { warning_codes(plan_with_nic(nic, settings)); };
  };
  EXPECT_THAT(forced("irdma0", {}), fails(ErrorKind::usage, "is gpu, but on PE 0 irdma0 is no mlx5.*=auto"));
  EXPECT_THAT(forced("mlx5_0", {{"FAILOVER", "1"}}), fails(ErrorKind::usage, "RAILYARD_FAILOVER=0"));
  EXPECT_NO_THROW(forced("rocep5s0", {})());
}

TEST(Doorbell, SendQueuesNeedNoSizingByHand) {
  for (std::size_t rails = 1; rails < 100'000; rails += rails / 3 + 1) {
    const SendQueueSizes sizes = size_send_queues(rails, 0, {});
    EXPECT_EQ(sizes.count, std::min<std::size_t>(rails << sizes.block_bits, 8192)) << rails;
    EXPECT_GE(sizes.depth, 128U) << rails;
    EXPECT_LE(std::size_t{sizes.count} * sizes.depth * 64, 64U << 20) << rails;
  }
  EXPECT_EQ(size_send_queues(8, 0, {}).count, 32U);
  EXPECT_EQ(size_send_queues(8, 0, settings_of({{"QPS_PER_RAIL", "3"}})).count, 16U);
  EXPECT_EQ(size_send_queues(8, 128, settings_of({{"SEND_QUEUE_DEPTH", "16"}})).depth, 128U);
}

}  // namespace
}  // namespace railyard::test
