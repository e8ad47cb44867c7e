// The pure parts: variables, addresses, ids and messages.

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "base/bytes.hpp"
#include "bootstrap/cluster.hpp"

namespace railyard::bootstrap {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Environment with(Environment changes, const Environment& base) {
  changes.insert(base.begin(), base.end());
  return changes;
}

Environment torchrun(const Environment& changes = {}) {
  return with(changes, {{"RANK", "3"},
                        {"WORLD_SIZE", "4"},
                        {"LOCAL_WORLD_SIZE", "2"},
                        {"MASTER_ADDR", "node1"},
                        {"MASTER_PORT", "29500"},
                        {"TORCHELASTIC_RUN_ID", "none"}});
}

Environment srun(const Environment& changes = {}) {
  return with(changes, {{"SLURM_PROCID", "3"},
                        {"SLURM_STEP_NUM_TASKS", "4"},
                        {"SLURM_STEP_NUM_NODES", "2"},
                        {"SLURM_STEP_NODELIST", "gpu[09-10]"},
                        {"SLURM_JOB_ID", "12"},
                        {"SLURM_STEP_ID", "0"}});
}

TEST(Cluster, FindsTheFirstNodeOfACompressedList) {
  EXPECT_EQ(first_node("solo"), "solo");
  EXPECT_EQ(first_node("a1,b[2-3]"), "a1");
  EXPECT_EQ(first_node("gpu[007-012,020],login1"), "gpu007");
  EXPECT_EQ(first_node("gpu[7,9]"), "gpu7");
  EXPECT_EQ(first_node("rack[1-2]-n[03-04].ib,x"), "rack1-n03.ib");
  for (const char* const bad : {"", ",a", "gpu[", "gpu[1-2", "gpu[]", "gpu]", "gpu[a]"}) {
    EXPECT_EQ(first_node(bad), std::nullopt) << bad;
  }
}

TEST(Cluster, TheInnermostLauncherWins) {
  const Environment mpirun{{"OMPI_COMM_WORLD_SIZE", "4"}};
  EXPECT_EQ(detect_launcher({{"SLURM_JOB_ID", "12"}, {"SLURM_NTASKS", "4"}, {"SLURM_PROCID", "0"}}),
            LauncherKind::none);
  EXPECT_EQ(detect_launcher(srun({{"PMI_SIZE", "4"}, {"PMIX_RANK", "3"}, {"WORLD_SIZE", "4"}})), LauncherKind::srun);
  EXPECT_EQ(detect_launcher(srun({{"PMI_SIZE", "16"}})), LauncherKind::mpi);
  EXPECT_EQ(detect_launcher(srun(mpirun)), LauncherKind::mpi);
  EXPECT_EQ(detect_launcher(srun(torchrun(mpirun))), LauncherKind::torchrun);
  EXPECT_EQ(detect_launcher(with(mpirun, torchrun({{"TORCHELASTIC_RUN_ID", ""}}))), LauncherKind::mpi);
}

TEST(Cluster, TheRankBeforeInitIsThatOfTheInnermostLauncher) {
  const Environment mpirun{{"OMPI_COMM_WORLD_RANK", "1"}, {"OMPI_COMM_WORLD_SIZE", "2"}};
  EXPECT_EQ(launched_as({}), (RankAndSize{0, 1}));
  EXPECT_EQ(launched_as(srun()), (RankAndSize{3, 4}));
  EXPECT_EQ(launched_as(srun(mpirun)), (RankAndSize{1, 2}));
  EXPECT_EQ(launched_as(srun({{"PMI_RANK", "9"}, {"PMI_SIZE", "16"}})), (RankAndSize{9, 16}));
  EXPECT_EQ(launched_as(torchrun(mpirun)), (RankAndSize{3, 4}));
  EXPECT_EQ(launched_as(torchrun(variables_of(launcher_join_info(SocketAddress::loopback().with_port(1), {}, 5, 6)))),
            (RankAndSize{5, 6}));
}

TEST(Cluster, EachLauncherHasItsWaysToJoin) {
  using testing::ElementsAre;
  using Kind = BootstrapKind;
  const Environment pmix{{"PMIX_RANK", "3"}, {"PMIX_NAMESPACE", "job"}};
  const Environment mpirun = with(pmix, {{"OMPI_COMM_WORLD_SIZE", "4"}});
  const Environment run =
      with(mpirun, variables_of(launcher_join_info(SocketAddress::loopback().with_port(1), {}, 0, 2)));
  EXPECT_THAT(ways_to_join(srun(pmix), {}), ElementsAre(Kind::pmix, Kind::socket));
  EXPECT_THAT(ways_to_join(mpirun, {}), ElementsAre(Kind::mpi, Kind::pmix));
  for (const Environment& sockets : {Environment{}, run, srun(), srun(torchrun(pmix))}) {
    EXPECT_THAT(ways_to_join(sockets, {}), ElementsAre(Kind::socket));
  }
  for (const Kind forced : {Kind::socket, Kind::mpi, Kind::pmix}) {
    EXPECT_THAT(ways_to_join(srun(pmix), forced), ElementsAre(forced));
  }
  EXPECT_THAT(ways_to_join(with(mpirun, {{"RANK", "3"}, {"WORLD_SIZE", "4"}}), Kind::socket),
              ElementsAre(Kind::socket));

  const auto refuses = [](const Environment& environment, Kind forced, const char* message) {
    EXPECT_THAT([&] { ways_to_join(environment, forced); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  refuses(mpirun, Kind::socket, "mpirun does not say where PE 0 is");
  refuses(run, Kind::mpi, "is mpi, but `railyard run` offers only sockets");
  refuses(torchrun(mpirun), Kind::pmix, "is pmix, but torchrun offers only sockets");
  refuses(srun(), Kind::pmix, "srun --mpi=pmix");
}

TEST(Cluster, EachJobAndStepHasItsOwnPortsAndSecret) {
  const JoinInfo step = srun_join_info(srun());
  EXPECT_EQ(step.host, "gpu09");
  EXPECT_EQ(step.secret, srun_join_info(srun({{"SLURM_PROCID", "0"}})).secret);
  for (const JoinInfo& other : {srun_join_info(srun({{"SLURM_STEP_ID", "1"}})),
                                srun_join_info(srun({{"SLURM_JOB_ID", "13"}})), torchrun_join_info(torchrun())}) {
    EXPECT_NE(other.secret, step.secret);
    EXPECT_NE(other.ports, step.ports);
  }
  const JoinInfo guarded = srun_join_info(srun({{"RAILYARD_SECRET", "0123456789abcdef"}}));
  EXPECT_NE(guarded.secret, step.secret);
  EXPECT_EQ(guarded.ports, step.ports);
  EXPECT_EQ(guarded.secret, srun_join_info(srun({{"RAILYARD_SECRET", " '0123456789abcdef'\n"}})).secret);
}

TEST(Cluster, OneMachineUsesLoopbackUnlessARootIsGiven) {
  EXPECT_EQ(srun_join_info(srun({{"SLURM_STEP_NUM_NODES", "1"}})).host, "127.0.0.1");
  EXPECT_EQ(torchrun_join_info(torchrun({{"LOCAL_WORLD_SIZE", "4"}})).host, "127.0.0.1");
  const JoinInfo told =
      torchrun_join_info(torchrun({{"LOCAL_WORLD_SIZE", "4"}, {"RAILYARD_ROOT", "[2001:db8::1]:5000"}}));
  EXPECT_EQ(told.host, "2001:db8::1");
  EXPECT_THAT(told.ports, testing::ElementsAre(5000));
  EXPECT_FALSE(told.one_machine);
}

TEST(Cluster, NamesTheVariableThatIsWrong) {
  const auto refuses = [](auto read, const Environment& environment, const char* message) {
    EXPECT_THAT([&] { read(environment); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  refuses(torchrun_join_info, torchrun({{"RANK", "4"}}), "RANK is '4', but must be from 0 to 3");
  refuses(torchrun_join_info, torchrun({{"WORLD_SIZE", "many"}}), "WORLD_SIZE is 'many'");
  refuses(torchrun_join_info, torchrun({{"MASTER_PORT", ""}}), "MASTER_PORT is not set");
  refuses(torchrun_join_info, torchrun({{"MASTER_ADDR", ""}}), "MASTER_ADDR is not set");
  refuses(srun_join_info, srun({{"SLURM_STEP_NODELIST", "gpu[1"}}), "SLURM_STEP_NODELIST is 'gpu[1'");
  refuses(srun_join_info, srun({{"RAILYARD_ROOT", "a:99999"}}), "RAILYARD_ROOT is 'a:99999'");
  refuses(srun_join_info, srun({{"RAILYARD_SECRET", "short"}}), "RAILYARD_SECRET has 5 characters");
}

TEST(Address, PrefersAnInterfaceThatOtherMachinesReach) {
  const auto at = [](const char* name, const char* address, bool routed = false) {
    return InterfaceAddress{name, resolve(address).at(0), routed};
  };
  std::vector interfaces{at("lo", "127.0.0.1")};
  for (const InterfaceAddress& better : {at("docker0", "172.17.0.1"), at("ib0", "2001:db8::1"), at("ib0", "192.0.2.1"),
                                         at("eth0", "198.51.100.1", true)}) {
    interfaces.push_back(better);
    EXPECT_EQ(choose_address(interfaces, ""), better.address) << better.name;
  }
  EXPECT_EQ(choose_address(interfaces, "ib0").host(), "192.0.2.1");
  EXPECT_EQ(choose_address(interfaces, "eth9, i*,eth0").host(), "192.0.2.1");
  EXPECT_EQ(choose_address(interfaces, "^eth*,ib0").host(), "172.17.0.1");
  EXPECT_EQ(choose_address(interfaces, "*0,^eth0").host(), "192.0.2.1");
  EXPECT_THAT([&] { choose_address(interfaces, "eth9"); },
              ThrowsMessage<Error>(HasSubstr("from: eth0 ib0 docker0 lo")));
}

TEST(Id, NoticesDamageToAnyByte) {
  const Secret secret = random_token();
  const UniqueId id = write_id(resolve("2001:db8::1").at(0).with_port(80), secret);
  EXPECT_EQ(read_id(id, 0, 1).host, "2001:db8::1");
  EXPECT_EQ(read_id(id, 0, 1).secret, secret);
  for (std::size_t i = 0; i < sizeof id; ++i) {
    UniqueId damaged = id;
    damaged.bytes[i] ^= 1 << i % 8;
    EXPECT_THAT([&] { read_id(damaged, 0, 1); }, ThrowsMessage<Error>(HasSubstr("id is damaged"))) << i;
  }
  EXPECT_THAT([&] { read_id({}, 0, 1); }, ThrowsMessage<Error>(HasSubstr("id is all zeros")));
  EXPECT_THAT([&] { read_id(id, 2, 2); }, ThrowsMessage<Error>(HasSubstr("rank 2 is out of range")));
  EXPECT_THAT([&] { read_id(id, 0, 0); }, ThrowsMessage<Error>(HasSubstr("size is given as 0")));
}

TEST(Handshake, HoldsForOneSecretPortAndConnection) {
  const Secret secret = random_token();
  const ClientHello client_hello = make_client_hello(secret, 80);
  EXPECT_TRUE(is_valid(client_hello, secret, 80));
  EXPECT_FALSE(is_valid(client_hello, secret, 81));
  EXPECT_FALSE(is_valid(client_hello, random_token(), 80));
  const ServerHello reply = make_server_hello(secret, client_hello);
  EXPECT_TRUE(is_valid(reply, secret, client_hello));
  EXPECT_FALSE(is_valid(reply, secret, make_client_hello(secret, 80)));
  ClientAuth auth = make_client_auth(secret, reply, {kProtocol, 1, 2});
  EXPECT_TRUE(is_valid(auth, secret, reply));
  EXPECT_FALSE(is_valid(auth, secret, make_server_hello(secret, client_hello)));
  auth.identity.rank = 0;
  EXPECT_FALSE(is_valid(auth, secret, reply));
}

TEST(Wire, AnyFrameIsRefusedOrSurvivesARoundTrip) {
  std::mt19937 random(1);
  std::set<std::size_t> kinds;
  for (int i = 0; i < 3000; ++i) {
    std::string payload(std::array{0UL, 4UL, 8UL, 16UL, 18UL, sizeof(Join)}.at(random() % 6), '\0');
    for (char& byte : payload) byte = static_cast<char>(random() % 6);
    const std::string bytes = frame_header(static_cast<Tag>(random() % 14), payload.size()) + payload;
    std::string_view cut = std::string_view(bytes).substr(0, random() % bytes.size());
    ASSERT_FALSE(take_frame(cut, kLongestMessage));
    std::string_view whole = bytes;
    const Frame frame = take_frame(whole, kLongestMessage).value();
    try {
      const Message message = decode(frame);
      kinds.insert(message.index());
      ASSERT_EQ(encode(message).tag, frame.tag);
      ASSERT_EQ(encode(message).payload, frame.tag == Tag::leave ? "" : payload);
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::remote);
    }
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Message>);

  const std::string huge = frame_header(Tag::abort, SIZE_MAX);
  std::string_view rest = huge;
  EXPECT_THROW(take_frame(rest, kLongestMessage), Error);
}

}  // namespace
}  // namespace railyard::bootstrap
