#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "support/process.hpp"
#include "topology/machines.hpp"
#include "topology/model/limits.hpp"
#include "topology/model/normalise.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Machine with_every_field() {
  Machine machine{.host = "a \"b\" <é>", .cpu = {"x86_64", "amd", 23, 49, "EPYC"}, .hypervisor = "hyper-v"};
  machine.numa = {{0, {0, 1, 4, 5}, {{0, 4}, {1, 5}}, {10, 32}, 0, true}, {8, {}, {}, {31, 11}, 1, false}};
  machine.switch_links[at("01:00.0")] = {2.5, 4};
  machine.gpus = {{at("0c:00.0"),
                   0,
                   {at("01:00.0"), at("03:00.0")},
                   "sm_90",
                   PcieLink{32, 16},
                   {},
                   {at("22:00.0")},
                   at("00:00.0"),
                   GpuVendor::nvidia,
                   "H100",
                   "GPU-1",
                   "123",
                   7,
                   false},
                  {.bus = at("22:00.0")}};
  machine.gpus[0].links = {{GpuLinkType::xgmi, at("22:00.0"), 2, 100000, 3},
                           {GpuLinkType::nvlink, std::nullopt, 5, std::nullopt, 1, at("05:00.0")},
                           {GpuLinkType::nvlink, std::nullopt, 3, std::nullopt, 1, std::nullopt, true, 8}};
  const Gid gid{3, GidType::roce_v1, *parse_gid("192.0.2.1"), 24, "bond0"};
  const Port port{2, false, LinkLayer::ethernet, 2.5, {gid}, 4096, 7, {"eth0", "eth1"}};
  machine.nics = {{"efa0",
                   at("0d:00.0"),
                   8,
                   {at("01:00.0")},
                   PcieLink{16, 8},
                   false,
                   {port},
                   at("00:00.0"),
                   NicApi::fabric,
                   "efa",
                   "EFA",
                   "0123",
                   false},
                  {.name = "efa1", .bus = at("0d:00.0")},
                  {.name = "rxe0", .ports = {Port{}}}};
  normalise(machine);
  return machine;
}

TEST(Addresses, AreReadAsPeopleAndDriversWriteThem) {
  EXPECT_EQ(at("0000:0C:1f.7"), (BusId{0, 12, 31, 7}));
  EXPECT_EQ(at(" 0c:00.0 "), (BusId{0, 12, 0, 0}));
  EXPECT_EQ(to_string(at("00010000:0c:00.1")), "10000:0c:00.1");
  for (const char* bad : {"", "0c", "0c:00", "100:00.0", "0:0:0:0.0", "0c:00.g", "-1:00.0"}) {
    EXPECT_FALSE(parse_bus_id(bad)) << bad;
  }
}

TEST(CpuLists, AreSortedAndMerged) {
  EXPECT_THAT(*parse_cpu_list("8, 2-3,0-2"), ElementsAre(0, 1, 2, 3, 8));
  EXPECT_EQ(format_cpu_list({0, 1, 2, 4, 6, 7}), "0-2,4,6-7");
  for (const char* bad : {"3-1", "-1", "0-16384", "a"}) EXPECT_FALSE(parse_cpu_list(bad)) << bad;
}

TEST(Snapshot, KeepsEveryField) {
  const Machine machine = with_every_field();
  EXPECT_EQ(read_snapshot(write_snapshot(machine), "m"), machine);
}

TEST(Snapshot, DoesNotDependOnTheOrderOfItsLists) {
  const Machine machine = with_every_field();
  std::mt19937 random(1);
  for (int i = 0; i < 20; ++i) {
    Machine shuffled = machine;
    std::ranges::shuffle(shuffled.gpus, random);
    std::ranges::shuffle(shuffled.nics, random);
    for (Gpu& gpu : shuffled.gpus) std::ranges::shuffle(gpu.links, random);
    EXPECT_EQ(read_snapshot(write_snapshot(shuffled), "m"), machine);
  }
}

TEST(Snapshot, NeedsOnlyAddressesAndNames) {
  const Machine machine = snapshot(R"("gpus": [{"bus": "0c:00.0", "numa": -1}], "nics": [{"name": "a", "numa": 3}])");
  EXPECT_EQ(machine.host, "m");
  EXPECT_EQ(machine.gpus, std::vector<Gpu>{{.bus = at("0c:00.0")}});
  EXPECT_EQ(machine.nics, (std::vector<Nic>{{.name = "a", .numa = 3, .ports = {{.number = 1, .active = true}}}}));
  EXPECT_EQ(machine.numa, std::vector<NumaNode>{{.id = 3}});
}

TEST(Snapshot, ALinkDomainImpliesLinksUnlessTheFileSaysThatTheyAreLost) {
  const Machine machine = snapshot(R"("gpus": [
    {"bus": "01:00.0", "link_domain": "a"},
    {"bus": "02:00.0", "link_domain": "b", "links": []},
    {"bus": "03:00.0", "link_domain": "c", "links": [{"type": "c2c", "to": "cpu"}]},
    {"bus": "04:00.0", "link_domain": "d", "links": [{"to": "switch", "count": 18}]},
    {"bus": "05:00.0", "link_domain": "d"},
    {"bus": "06:00.0", "link_domain": "e", "links": [{"to": "01:00.0"}]},
    {"bus": "07:00.0", "link_domain": "f", "links": [{"to": "01:00.0"}, {"to": "switch", "count": 0}]}])");
  std::string linked;
  for (const Gpu& gpu : machine.gpus) linked += has_switch_link(gpu) ? 'y' : 'n';
  EXPECT_EQ(linked, "ynnynyn");
  EXPECT_EQ(read_snapshot(write_snapshot(machine), "m"), machine);
}

TEST(Snapshot, APortsLinkFollowsFromItsGids) {
  const Machine machine = snapshot(R"("nics": [{"name": "a", "ports": [{"gids": [{"type": "roce-v2"}]},
    {"gids": [{"type": "ib"}]}, {}, {"link": "infiniband", "gids": [{"type": "roce-v1"}]}]}])");
  const std::vector<Port>& ports = machine.nics.at(0).ports;
  EXPECT_EQ(ports.at(0).link, LinkLayer::ethernet);
  EXPECT_EQ(ports.at(1).link, LinkLayer::infiniband);
  EXPECT_EQ(ports.at(2).link, std::nullopt);
  EXPECT_THAT(machine.warnings, testing::ElementsAre(testing::HasSubstr("ports[3].gids[0]: its type does not fit")));
}

TEST(Snapshot, KeepsALostGpuAndThatNicsAreNotListed) {
  const Machine machine = snapshot(R"("gpus": [{"bus": "01:00.0", "lost": true}], "lists_nics": false)");
  EXPECT_TRUE(machine.gpus.at(0).lost);
  EXPECT_FALSE(machine.lists_nics);
  EXPECT_EQ(read_snapshot(write_snapshot(machine), "m"), machine);
}

TEST(Snapshot, KeepsANicThatSharesAGpusAddress) {
  const Machine machine =
      snapshot(R"("gpus": [{"bus": "0c:00.0"}], "nics": [{"name": "a", "bus": "0c:00.0", "shares_bus": true}])");
  EXPECT_EQ(read_snapshot(write_snapshot(machine), "m"), machine);
}

TEST(Snapshot, GivesItsLinksToALiveGpuThatHasOnlyItsCpus) {
  Machine live = snapshot(R"("gpus": [{"bus": "01:00.0", "links": [{"type": "c2c", "to": "cpu"}]}])");
  apply_overlay(live, {snapshot(R"("gpus": [{"bus": "01:00.0", "link_domain": "a"}])")}, "m.json");
  EXPECT_TRUE(has_switch_link(live.gpus.at(0)));
  EXPECT_TRUE(has_c2c(live.gpus.at(0)));
}

TEST(Snapshot, SortsDistancesWithTheirNodes) {
  const Machine machine = snapshot(R"("numa": [{"id": 8, "distances": [11, 31]}, {"id": 0, "distances": [32, 10]}])");
  EXPECT_THAT(machine.numa[0].distances, ElementsAre(10, 32));
  EXPECT_THAT(machine.numa[1].distances, ElementsAre(31, 11));
}

TEST(Snapshot, ReadsWhatPeopleType) {
  const Machine clean =
      snapshot(R"("numa": [{"id": 0, "cpus": "0-2"}], "gpus": [{"bus": "0000:0c:00.0", "arch": "sm_90"}],
    "nics": [{"name": "a", "ports": [{"port": 1, "active": false, "link": "ethernet", "gbps": 400,
      "gids": [{"index": 0, "type": "roce-v2", "address": "::ffff:192.0.2.1"}]}]}])");
  EXPECT_EQ(read_machine("\xef\xbb\xbf// mine\r\n"
                         R"({"Railyard": "1", "numa": [{"cpus": [0, 1, 2]}],
    "GPUs": [{"bus": "0C:00.0", "arch": "SM90", "numa": null}], /* one port */
    "nics": [{"name": " a ", "ports": [{"active": "No", "link": "Ethernet", "gbps": "400",
      "gids": [{"type": "RoCE v2", "address": "192.0.2.1"}]}]}]})",
                         "m.json"),
            clean);
}

TEST(Snapshot, WarnsOfAMistypedKey) {
  EXPECT_THAT(snapshot(R"("gpus": [{"bus": "0c:00.0", "nuam": 1}])").warnings,
              ElementsAre("m.json: ignored the unknown key gpus[0].nuam"));
}

TEST(Snapshot, ListsALinkAtBothEndsAndDropsOneToNowhere) {
  const Machine machine = snapshot(R"("gpus": [{"bus": "02:00.0"}, {"bus": "01:00.0", "links": [
    {"type": "xgmi", "to": "02:00.0"}, {"type": "xgmi", "to": "02:00.0", "count": 2}, {"type": "xgmi", "to": "09:00.0"}]}])");
  EXPECT_THAT(machine.gpus[0].links, ElementsAre(GpuLink{GpuLinkType::xgmi, at("02:00.0"), 3}));
  EXPECT_THAT(machine.gpus[1].links, ElementsAre(GpuLink{GpuLinkType::xgmi, at("01:00.0"), 3}));
  EXPECT_THAT(machine.warnings, ElementsAre(HasSubstr("0000:09:00.0")));
}

TEST(Snapshot, TakesDownstreamPortsAsPartOfTheirSwitch) {
  const Machine machine = snapshot(R"("gpus": [{"bus": "06:00.0", "bridges": ["01:00.0", "02:00.0", "04:00.0"]}],
    "nics": [{"name": "a", "bridges": ["01:00.0", "02:01.0"]}])");
  EXPECT_THAT(machine.gpus[0].bridges, ElementsAre(at("01:00.0"), at("04:00.0")));
  EXPECT_THAT(machine.nics[0].bridges, ElementsAre(at("01:00.0")));
  EXPECT_THAT(machine.warnings, IsEmpty());
}

TEST(Snapshot, RefusalsNameTheFileAndThePlace) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("gpus": [{"bus": "0c:00.0"}, {"bus": "0000:0C:00.0"}])",
       "gpus[1]: the address 0000:0c:00.0 is already that of gpus[0]"},
      {R"("gpus": [{"bus": "0c:00.0"}], "nics": [{"name": "a", "bus": "0c:00.0"}])", "nics[0]: the address"},
      {R"("nics": [{"name": "a", "bus": "0c:00.0"}, {"name": "b", "bus": "0c:00.0"}])", "nics[1]: the address"},
      {R"("nics": [{"name": "a"}, {"name": "a"}])", "nics[1]: the name a is already that of nics[0]"},
      {R"("nics": [{"name": "a", "ports": [{"port": 1}, {"port": 1}]}])", "nics[0].ports[1]: the number 1"},
      {R"("nics": [{"name": "a", "ports": [{"gbps": -1}]}])", "nics[0].ports[0].gbps: expected a number"},
      {R"("nics": [{"name": "a", "ports": [{"link": "wifi"}]}])", R"(nics[0].ports[0].link: expected "ethernet" or)"},
      {R"("nics": [{"name": "a", "ports": [{"gids": [{"address": "1.2.3.4", "prefix": 64}]}]}])",
       "nics[0].ports[0].gids[0].prefix: expected a whole number from 0 to 32"},
      {R"("gpus": [{"numa": 0}])", R"(gpus[0]: "bus" is missing)"},
      {R"("gpus": [{"bus": "gpu0"}])", "gpus[0].bus: expected a PCI address"},
      {R"("gpus": [{"bus": "0c:00.0", "numa": 0.5}])", "gpus[0].numa: expected a whole number"},
      {R"("gpus": [{"bus": "0c:00.0", "numa": 0, "numa": 1}])", "gpus[0].numa: this key is given twice"},
      {R"("gpus": {"bus": "0c:00.0"})", "gpus: expected a list"},
      {R"("pes": [])", "top level: this is a plan"},
      {"\n\"gpus\": [", "parse error at line 2"},
  };
  for (const auto& [keys, reason] : cases) {
    EXPECT_THAT(refusal_of(R"({"railyard": 1, )" + keys + "}"), HasSubstr("file: " + reason));
  }
  EXPECT_THAT(refusal_of(R"({"railyard": 2})"), HasSubstr("the only snapshot version"));
  EXPECT_THAT(refusal_of("{}"), HasSubstr("not a Railyard snapshot"));
  EXPECT_EQ(refusal_of(" \n"), "file: line 1: the file is empty");
  EXPECT_THAT(refusal_of("gpus: 8"), HasSubstr("not a snapshot in UTF-8, NCCL or RCCL XML, hwloc XML, or"));
}

TEST(Snapshot, IsRefusedWhereverItIsCut) {
  const std::string text = write_snapshot(with_every_field());
  for (std::size_t length = 0; length + 2 < text.size(); length += 7) {
    EXPECT_THAT(refusal_of(text.substr(0, length)), AllOf(HasSubstr("file: "), HasSubstr("line "))) << length;
  }
}

TEST(Limits, HoldExactlyAsStated) {
  const auto gpus = [](std::size_t count) {
    std::string list;
    for (std::size_t i = 0; i < count; ++i) list += fmt::format(R"({}{{"bus": "{:x}:00:00.0"}})", i > 0 ? "," : "", i);
    return R"({"railyard": 1, "gpus": [)" + list + "]}";
  };
  EXPECT_EQ(refusal_of(gpus(256)), "accepted");
  EXPECT_EQ(refusal_of(gpus(257)), "file: gpus: 257 entries are more than the limit of 256");
  EXPECT_THAT(refusal_of(repeated("[", 100'000)), HasSubstr("deeper than the limit of 64"));
  EXPECT_THAT(refusal_of(repeated("<a>", 100'000) + repeated("</a>", 100'000)),
              HasSubstr("deeper than the limit of 64"));
  EXPECT_THAT(refusal_of(std::string(kMaxFileBytes + 1, '{')), HasSubstr("larger than the limit of 16 MiB"));
}

TEST(Files, ThatCannotBeReadAreNamed) {
  const ScratchFolder folder;
  const auto refuses = [](const std::string& path, const std::string& reason) {
    EXPECT_THAT([&] { read_machine_file(path); },
                testing::ThrowsMessage<Error>(AllOf(HasSubstr(path), HasSubstr(reason))));
  };
  refuses(folder.path() + "/absent.json", "No such file");
  refuses(folder.path(), "Is a directory");
  refuses("/dev/zero", "larger than the limit");
}

}  // namespace
}  // namespace railyard::test
