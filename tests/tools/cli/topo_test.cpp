#include <gmock/gmock.h>

#include <pugixml.hpp>

#include "base/threads.hpp"
#include "support/process.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const char* const kMachine = R"({"railyard": 1, "host": "a", "cpu": {"arch": "x86_64", "vendor": "amd"},
 "numa": [{"id": 0, "cpus": "0-3", "distances": [10, 20, 32]}, {"id": 1, "allowed": false, "distances": [20, 10, 20]},
          {"id": 8, "cpus": "4-5", "distances": [32, 20, 10]}],
 "gpus": [{"bus": "03:00.0", "numa": 0, "bridges": ["01:00.0"], "links": [{"type": "nvlink", "to": "04:00.0", "count": 4}]},
          {"bus": "04:00.0", "numa": 0, "bridges": ["01:00.0"], "uuid": "GPU-1"},
          {"bus": "83:00.0", "numa": 8, "pcie": {"gts": 32, "width": 16}}],
 "nics": [{"name": "mlx5_0", "bus": "05:00.0", "numa": 0, "bridges": ["01:00.0"], "ports": [{"link": "ethernet", "gbps": 400,
           "gids": [{"index": 1, "type": "roce-v2", "address": "2001:db8::1"}, {"index": 2, "type": "roce-v1", "address": "192.0.2.1"}]}]},
          {"name": "mlx5_1", "bus": "85:00.0", "numa": 8, "ports": [{"link": "ethernet", "gbps": 400, "active": false}]}]})";

std::string edited(std::string text, const std::vector<std::pair<std::string, std::string>>& edits) {
  for (const auto& [from, to] : edits) text.replace(text.find(from), from.size(), to);
  return text;
}

class Tool : public testing::Test {
 protected:
  std::string topo(const std::string& format, const std::string& machine = kMachine, const Variables& variables = {}) {
    const Outcome outcome =
        run({tool(), "topo", "--input", folder.write("m.json", machine), "--format", format}, variables);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  }

  Outcome diff(const std::string& other) {
    return run({tool(), "diff", folder.write("a.json", kMachine), folder.write("b.json", other), "--format", "csv"});
  }

  ScratchFolder folder;
};

TEST_F(Tool, TopoWritesCsv) {
  EXPECT_EQ(topo("CSV"), R"(NumCpus,2
NumGpus,3
NumNics,2

Node (OS id),NUMA 00,NUMA 01,#Cpus,CPUs,Closest GPU(s)
NUMA 00 (00),10,32,4,0-3,0 1
NUMA 01 (08),32,10,2,4-5,2

GPU,PCIe Bus ID,NUMA,Model,Arch,PCIe Link,GPU Links,Rails
0,0000:03:00.0,0,,,,4 NVLink to GPUs,mlx5_0
1,0000:04:00.0,0,,,,4 NVLink to GPUs,mlx5_0
2,0000:83:00.0,8,,,32 GT/s x16,,mlx5_0

NIC,Device Name,Active,PCIe Bus ID,NUMA,Closest GPU(s),GID Index,GID Descriptor,Network,Speed
0,mlx5_0,Yes,0000:05:00.0,0,"0,1,2",2,RoCEv1 IPv4-mapped IPv6,RoCE,400 Gb/s
1,mlx5_1,No,0000:85:00.0,8,,N/A,N/A,RoCE,400 Gb/s

,GPU0,GPU1,GPU2,NIC0,NIC1
GPU0,X,NV4,SYS,PIX,SYS
GPU1,NV4,X,SYS,PIX,SYS
GPU2,SYS,SYS,X,SYS,PHB
)");
  EXPECT_THAT(topo("csv", kMachine, {{"RAILYARD_GID_INDEX", "1"}}), HasSubstr(",1,RoCEv2 IPv6,"));
}

TEST_F(Tool, TopoWritesTablesATreeAndAMatrix) {
  const std::string text = topo("text");
  EXPECT_THAT(text, StartsWith("Detected Topology:\n==================\n  a: AMD x86_64\n"
                               "  2 configured NUMA node(s) [3 total], 3 GPU(s), 2 NIC(s)\n"));
  EXPECT_THAT(text, HasSubstr("-------------+---------+---------+-------+------+---------------\n"
                              "NUMA 00 (00) | 10      | 32      | 4     | 0-3  | 0 1\n"));
  EXPECT_THAT(text, HasSubstr(R"(NUMA 0
└── 0000:01:00.0 (switch)
    ├── 0000:03:00.0 (GPU 0)
    ├── 0000:04:00.0 (GPU 1)
    └── 0000:05:00.0 (NIC mlx5_0)
NUMA 8
├── 0000:83:00.0 (GPU 2)  32 GT/s x16
└── 0000:85:00.0 (NIC mlx5_1)
)"));
  EXPECT_THAT(text, HasSubstr("GPU2  SYS   SYS   X     SYS*  PHB\n"));
}

TEST_F(Tool, TopoDrawsEachRail) {
  pugi::xml_document picture;
  ASSERT_TRUE(picture.load_string(topo("svg").c_str()));
  for (const char* rail :
       {"GPU 0 to mlx5_0 (PIX)", "GPU 1 to mlx5_0 (PIX)", "GPU 2 to mlx5_0 (SYS)", "GPU 0 to GPU 1: 4 NVLink"}) {
    EXPECT_EQ(picture.select_nodes(("//path/title[starts-with(., '" + std::string(rail) + "')]").c_str()).size(), 1U)
        << rail;
  }
  EXPECT_TRUE(picture.select_node("//text[. = 'down']"));
}

TEST_F(Tool, ThePictureInTheDocsIsCurrent) {
  EXPECT_EQ(topo("svg", contents_of(source_path("examples/machines/eight-gpus.json"))),
            contents_of(source_path("docs/machine.svg")))
      << "railyard topo --input examples/machines/eight-gpus.json --format svg > docs/machine.svg";
}

TEST_F(Tool, NamesStayTextInEveryFormat) {
  const std::string machine = edited(kMachine, {{"mlx5_0", R"(=<a>&\",\u001b\u009b\ufffe\uffff)"}});
  EXPECT_THAT(topo("csv", machine), HasSubstr(R"("'=<a>&"",)" + std::string(4, '?') + '"'));
  EXPECT_THAT(topo("text", machine), Not(HasSubstr("\x1b")));
  EXPECT_EQ(topo("json", topo("json", machine)), topo("json", machine));
  for (const char* format : {"svg", "nccl"}) {
    pugi::xml_document document;
    const std::string text = topo(format, machine);
    EXPECT_TRUE(document.load_string(text.c_str())) << format;
    EXPECT_THAT(text, AllOf(HasSubstr("=&lt;a"), Not(HasSubstr("&#27;")), Not(HasSubstr("\xef\xbf")))) << format;
  }
}

TEST_F(Tool, NamesStayTextInErrorsAndWarnings) {
  const std::string twice =
      folder.write("twice.json", R"({"railyard": 1, "nics": [{"name": "a\u001bc"}, {"name": "a\u001bc"}]})");
  EXPECT_THAT(run({tool(), "topo", "--input", twice}).err, HasSubstr("the name a?c is already"));
  const std::string absent = folder.write("absent.json", R"({"railyard": 1, "nics": [{"name": "a\u001bc"}]})");
  EXPECT_THAT(run({tool(), "doctor", "--alone"}, {{"RAILYARD_TOPO_FILE", absent}}).err, HasSubstr("NIC a?c"));
}

TEST_F(Tool, TopoShowsThisMachineAndAnEmptyOneInEveryFormat) {
  for (const char* format : {"text", "csv", "json", "nccl", "svg"}) {
    const Outcome live = run({tool(), "topo", "--format", format});
    EXPECT_TRUE(live.status == 0 && !live.out.empty()) << live;
    EXPECT_NE(topo(format, R"({"railyard": 1})"), "");
  }
}

TEST_F(Tool, BadInputGivesStatus2AndNoOutput) {
  const std::string cut = folder.write("cut.json", std::string(kMachine, 100));
  for (const Outcome& outcome :
       {run({tool(), "topo", "--input", cut}), run({tool(), "topo"}, {{"RAILYARD_TOPO_FILE", cut}}),
        run({tool(), "diff", cut, cut})}) {
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr("cut.json: parse error at line 2"));
  }
  EXPECT_EQ(run({tool(), "topo", "--format", "png"}).status, 2);
  EXPECT_EQ(run({tool(), "diff", cut, cut, cut}).status, 2);
}

TEST_F(Tool, DiffIgnoresWhatMakesEachMachineItself) {
  EXPECT_EQ(diff(edited(kMachine, {{"\"a\"", "\"b\""}, {"GPU-1", "GPU-2"}, {"192.0.2.1", "198.51.100.7"}})).status, 0);
  EXPECT_EQ(run({tool(), "diff", folder.write("live.json", run({tool(), "topo", "-f", "json"}).out)}).out,
            "No differences.\n");
}

TEST_F(Tool, DiffTellsInfinibandSubnetsApartButNotGuids) {
  const auto with_gid = [&](const std::string& name, const std::string& address) {
    return folder.write(name, edited(R"({"railyard": 1, "nics": [{"name": "ib0", "ports": [{"link": "infiniband",
      "gids": [{"index": 0, "type": "ib", "address": "GID"}]}]}]})",
                                     {{"GID", address}}));
  };
  const std::string first = with_gid("a.json", "fe80::1");
  EXPECT_EQ(run({tool(), "diff", first, with_gid("b.json", "fe80::2")}).status, 0);
  const Outcome outcome = run({tool(), "diff", first, with_gid("c.json", "fe80:0:0:1::2")});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("fe80::/64"), HasSubstr("fe80:0:0:1::/64")));
}

TEST_F(Tool, DiffListsEachDifference) {
  const Outcome outcome = diff(edited(kMachine, {{"\"width\": 16", "\"width\": 8"},
                                                 {"\"count\": 4", "\"count\": 3"},
                                                 {"\"index\": 2", "\"index\": 4"},
                                                 {"85:00.0", "86:00.0"},
                                                 {"false}]}]", "true}]}, {\"name\": \"rxe0\"}]"}}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out.substr(outcome.out.find('\n') + 1), R"(GPU 0000:03:00.0,NVLink to 0000:04:00.0,4,3
GPU 0000:04:00.0,NVLink to 0000:03:00.0,4,3
GPU 0000:83:00.0,PCIe link,32 GT/s x16,32 GT/s x8
NIC 0000:05:00.0 (mlx5_0),port 1 GID 2,RoCEv1 IPv4-mapped IPv6,none
NIC 0000:05:00.0 (mlx5_0),port 1 GID 4,none,RoCEv1 IPv4-mapped IPv6
NIC 0000:85:00.0 (mlx5_1),address,0000:85:00.0,0000:86:00.0
NIC 0000:85:00.0 (mlx5_1),port 1 state,down,active
NIC rxe0,present,no,yes
)");
}

TEST_F(Tool, APastedMatrixComesBackAsPathsAndRails) {
  const std::string matrix =
      "GPU0 GPU1 GPU2 ib2 ib1 ib0\nGPU0 X NV12 NV12 PXB PIX SYS\nGPU1 NV12 X NV12 PIX PXB SYS\n"
      "GPU2 NV12 NV12 X SYS SYS PHB\nib2 PXB PIX SYS X PXB SYS\nib1 PIX PXB SYS PXB X SYS\nib0 SYS SYS PHB SYS SYS X\n";
  EXPECT_THAT(
      topo("csv", matrix),
      AllOf(HasSubstr("GPU0,X,NV12,NV12,PXB,PIX,SYS\nGPU1,NV12,X,NV12,PIX,PXB,SYS\nGPU2,NV12,NV12,X,SYS,SYS,PHB\n"),
            testing::ContainsRegex("switch[a-z]*,ib1\n1,.*,ib2\n2,.*,ib0\n")));
}

TEST_F(Tool, PlanTakesEveryHostOfADumpAndTopoTheFirst) {
  std::string text = "<system>";
  for (const std::string hash : {"0xb", "0xa"}) {
    text += "<cpu host_hash='" + hash + "'><pci busid='01:00.0'><gpu><nvlink tclass='0x068000'/></gpu></pci></cpu>";
  }
  const std::string dump = folder.write("rack.xml", text + "</system>");
  EXPECT_THAT(run({tool(), "plan", "-i", dump, "-i", dump, "-f", "json"}).out,
              testing::ContainsRegex("\"rack-0xb\".*\"rack-0xa\".*\"rack-0xb\".*\"rack-0xa\""));
  const auto why = [&](const char* peer) { return run({tool(), "explain", "0", peer, "-i", dump, "-i", dump}).out; };
  EXPECT_THAT(why("1"), HasSubstr("NVL"));
  EXPECT_THAT(why("2"), Not(HasSubstr("NVL")));
  const Outcome copied = run({tool(), "plan", "-i", dump, "--nodes", "3"});
  EXPECT_EQ(copied.status, 2);
  EXPECT_THAT(copied.err, HasSubstr("copies one machine, but the input holds 2"));
  const Outcome first = run({tool(), "topo", "-i", dump, "-f", "json"});
  EXPECT_THAT(first.out, AllOf(HasSubstr("rack-0xb"), HasSubstr("link_domain")));
  EXPECT_THAT(first.err, HasSubstr("the others: rack-0xa"));
}

TEST_F(Tool, AffinityShowsTheBindingThatItWasStartedWith) {
  const std::string cpu = std::to_string(allowed_cpus().back());
  const Outcome drawn = run({"taskset", "--cpu-list", cpu, tool(), "affinity", "--format", "layout"});
  EXPECT_THAT(drawn.out,
              testing::MatchesRegex("launcher: []./[]+B[]./[]+\ncurrent:  []./[]+B[]./[]+\nexists:   []./[]+\n"));
  const Outcome named = run({"taskset", "--cpu-list", cpu, tool(), "affinity"});
  EXPECT_THAT(named.out,
              testing::ContainsRegex(R"(current:  socket [0-9]+\[core [0-9]+\[hwt [0-9]\]\].exists:   socket 0 has)"));
}

}  // namespace
}  // namespace railyard::test
