#include "base/settings.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/fallbacks.hpp"
#include "base/setting_help.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Settings with(const std::string& name, const std::string& value) {
  return parse_settings({{"RAILYARD_" + name, value}});
}

TEST(Fallbacks, TakeInterfacesInNcclsGrammar) {
  EXPECT_EQ(from_socket_ifname("=lo"), "lo");
  EXPECT_EQ(from_socket_ifname("eth1, ib:2"), "eth1,eth1*,ib,ib*");
  EXPECT_EQ(from_socket_ifname("^docker"), "^docker,docker*");
  EXPECT_EQ(from_socket_ifname("^=lo,eth0"), "^lo,eth0");
  EXPECT_EQ(to_socket_ifname("ib0,eth0"), "=ib0,eth0");
  EXPECT_EQ(to_socket_ifname("^docker*,lo"), "^docker,lo");
}

TEST(Fallbacks, TakeSizesInOpenShmemsGrammar) {
  for (const auto& [text, bytes] : std::map<std::string, std::size_t>{
           {"20kk", 20 << 10}, {" 64Mbytes ", 64 << 20}, {".5 m", 1 << 19}, {"1e3", 1000}, {"0", 1}, {"0G", 1}}) {
    EXPECT_EQ(parse_settings(with_fallbacks({}, openshmem_fallbacks({{"SHMEM_SYMMETRIC_SIZE", text}}))).heap_size,
              bytes);
  }
  EXPECT_THROW(with_fallbacks({}, openshmem_fallbacks({{"SHMEM_SYMMETRIC_SIZE", "20x"}})), Error);
}

TEST(Settings, TakeValuesAsPeopleTypeThem) {
  for (const char* text : {"verbs,p2p", " P2P , Verbs\r", "\"p2p verbs\"", "p2p;verbs,"}) {
    const Transports transports = with("TRANSPORTS", text).transports;
    EXPECT_TRUE(transports.p2p && transports.verbs && !transports.fabric) << text;
  }
  for (const char* text : {"1", "2", "TRUE", "yes", "On"}) EXPECT_TRUE(with("P2P_DISABLE", text).p2p_disable) << text;
  for (const char* text : {"0", "false", "No", "off"}) EXPECT_FALSE(with("CROSS_RAIL", text).cross_rail) << text;
  EXPECT_EQ(with("GID_INDEX", "Auto").gid_index, std::nullopt);
  EXPECT_EQ(with("GID_INDEX", " ").gid_index, std::nullopt);
  EXPECT_EQ(with("TIMEOUT", "2.5s").timeout.count(), 2.5);
  for (const char* text : {"0x8001", "0X0001", "32769"}) EXPECT_EQ(with("PKEY", text).pkey, 1) << text;
}

TEST(Settings, LevelsTakeNamesAndNcclsOldNumbers) {
  using enum PathType;
  const std::map<std::string, PathType> levels{{"loc", LOC}, {"XGMI", NVL}, {"Pxb", PXB}, {"0", LOC},
                                               {"1", PIX},   {"2", PXB},    {"3", PHB},   {"4", SYS},
                                               {"99", SYS},  {"0x2", PXB},  {"03", PHB}};
  for (const auto& [text, level] : levels) {
    EXPECT_EQ(with("P2P_LEVEL", text).p2p_level, level) << text;
    EXPECT_EQ(with("NET_GDR_LEVEL", text).gdr_level, level) << text;
  }
}

TEST(Settings, SizesCountInPowersOf1024) {
  for (const char* text : {"1.5M", "1.5 MiB", "1536kb", "1572864", "1572864B"})
    EXPECT_EQ(parse_size(text), 1572864) << text;
  for (const char* text : {"", "M", "-1M", "1.5", "1X", "1MM", "1e30", "nan", "inf"})
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
}

TEST(Settings, TheNicFilterMatchesWholeNames) {
  const NicFilter listed = with("NICS", "mlx5_1,MLX5_2:2").nics;
  EXPECT_TRUE(listed.passes("mlx5_1", 2));
  EXPECT_FALSE(listed.passes("mlx5_10", 1));
  EXPECT_TRUE(listed.passes("mlx5_2", 2));
  EXPECT_FALSE(listed.passes("mlx5_2", 1));
  const NicFilter excluded = with("NICS", "^=mlx5_1,bnxt*").nics;
  EXPECT_TRUE(excluded.passes("mlx5_10", 1));
  EXPECT_FALSE(excluded.passes("mlx5_1", 1));
  EXPECT_FALSE(excluded.passes("bnxt_re0", 1));
}

TEST(Settings, ThatDoNotParseAreRefusedByName) {
  const std::multimap<std::string, std::string> bad{
      {"TRANSPORTS", "ucx"},   {"TRANSPORTS", ","},    {"HEAP_SIZE", "0"},   {"NICS", "mlx5_0:0"},
      {"NICS", "^"},           {"NIC_MAP", "mlx5_0"},  {"NIC_MAP", "0=+"},   {"GID_INDEX", "-1"},
      {"CROSS_RAIL", "maybe"}, {"P2P_LEVEL", "PBX"},   {"P2P_LEVEL", "NET"}, {"TIMEOUT", "0"},
      {"TIMEOUT", "nan"},      {"QUEUE_DEPTH", "100"}, {"LOG", "loud"},      {"MAX_P2P_NCHANNELS", "129"}};
  for (const auto& setting : bad) {
    EXPECT_THAT([&] { with(setting.first, setting.second); },
                ThrowsMessage<Error>(
                    AllOf(HasSubstr("RAILYARD_" + setting.first), HasSubstr(setting.second), HasSubstr("it takes"))));
  }
  EXPECT_THAT([] { parse_settings({{"RAILYARD_MIN_P2P_NCHANNELS", "8"}, {"RAILYARD_MAX_P2P_NCHANNELS", "4"}}); },
              ThrowsMessage<Error>(HasSubstr("is above")));
}

TEST(Settings, ThatDoNotExistAreFound) {
  EXPECT_THAT(
      unknown_settings({{"RAILYARD_NIC", "a"}, {"RAILYARD_NICS", "a"}, {"RAILYARD_RUN_PE", "0"}, {"HOME", "/"}}),
      ElementsAre("RAILYARD_NIC"));
}

TEST(Settings, ThatAreMistypedGetTheNearestName) {
  const std::map<std::string, std::string> nearest{{"RAILYARD_NIC", "NICS"},
                                                   {"RAILYARD_TIMEUOT", "TIMEOUT"},
                                                   {"railyard_heap_size", "HEAP_SIZE"},
                                                   {"RAILYARD_GDR_LEVEL", "NET_GDR_LEVEL"},
                                                   {"RAILYARD_IB_GID_INDEX", "GID_INDEX"},
                                                   {"RAILYARD_LOG_LEVEL", "LOG"},
                                                   {"RAILYARD_HEAP", "HEAP_SIZE"},
                                                   {"RAILYARD_TOPOLOGY_FILE", "TOPO_FILE"}};
  for (const auto& [typed, real] : nearest) {
    EXPECT_THAT(unknown_setting_warnings({{typed, "1"}}),
                ElementsAre(AllOf(testing::StartsWith(typed), testing::EndsWith("nearest is RAILYARD_" + real))));
  }
}

TEST(Settings, EachHaveOneGroupAndADefaultThatParses) {
  const SettingSpec* next = setting_specs().data();
  for (const SettingGroup& group : setting_groups()) {
    for (const SettingSpec& spec : group.specs) {
      EXPECT_EQ(&spec, next++);
      EXPECT_NO_THROW(parse_settings({{std::string(spec.name), std::string(spec.default_value)}})) << spec.name;
    }
  }
  EXPECT_EQ(next, setting_specs().data() + setting_specs().size());
}

}  // namespace
}  // namespace railyard::test
