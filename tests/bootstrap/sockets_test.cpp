// Threads stand for the PEs here, over real sockets. launcher_test.cpp has real processes.

#include <gmock/gmock.h>
#include <poll.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <thread>

#include "base/bytes.hpp"
#include "bootstrap/backends.hpp"
#include "bootstrap/socket/connector.hpp"
#include "checked_exchange.hpp"

namespace railyard::bootstrap {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

UniqueId loopback_id() { return make_unique_id({{"RAILYARD_IFACE", "lo"}}); }

std::ptrdiff_t entries_in(const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); }

void await_input(const Connection& connection) {
  pollfd readable{connection.descriptor(), POLLIN};
  ASSERT_EQ(poll(&readable, 1, 30'000), 1);
}

class Job {
 public:
  explicit Job(int size) : size_(size) {}

  JoinInfo join_info(int rank) const { return read_id(id_, rank, size_); }
  SocketAddress address() const { return SocketAddress::loopback().with_port(join_info(0).ports.at(0)); }

  std::unique_ptr<Bootstrap> join(int rank, OnPeerFailure on_failure = {}, double timeout = 60) const {
    return join_job({}, {.timeout = Seconds(timeout)}, {.id = &id_, .rank = rank, .size = size_},
                    std::move(on_failure));
  }

  void on_each_pe(const std::function<void(int)>& body) const {
    std::vector<std::future<void>> pes(size_);
    for (int rank = 0; rank < size_; ++rank) pes[rank] = std::async(std::launch::async, body, rank);
    for (auto& pe : pes) pe.get();
  }

  void exchange(std::size_t scale = 1) const {
    on_each_pe([&](int rank) {
      const auto pe = join(rank, [](const Error& error) { ADD_FAILURE() << error.what(); });
      test::checked_exchange(*pe, scale);
      pe->leave();
    });
  }

 private:
  UniqueId id_ = loopback_id();
  int size_;
};

TEST(SocketBootstrap, ExchangesAtEverySize) {
  for (const int size : {1, 2, 3, 4, 5, 7, 8, 9, 21}) Job(size).exchange();
}

TEST(SocketBootstrap, IdsFromOneProcessMayShareAPort) {
  const Job first(2);
  const Job second(3);
  EXPECT_EQ(first.address(), second.address());
  const std::jthread other([&] { second.exchange(); });
  first.exchange();
}

TEST(SocketBootstrap, UnusedIdsTakeNoDescriptorsOrThreads) {
  loopback_id();
  const auto descriptors = entries_in("/proc/self/fd");
  const auto threads = entries_in("/proc/self/task");
  for (int i = 0; i < 100; ++i) loopback_id();
  EXPECT_LE(entries_in("/proc/self/fd"), descriptors);
  EXPECT_LE(entries_in("/proc/self/task"), threads);
}

TEST(SocketBootstrap, AnIdServesOneJob) {
  loopback_id();  // keeps the port ours
  const Job job(2);
  job.exchange();
  EXPECT_THAT([&] { job.join(0); }, ThrowsMessage<Error>(HasSubstr("an id is stale once its job has started")));
}

TEST(SocketBootstrap, ExchangesMoreThanTheSocketsHold) { Job(3).exchange(3 << 20); }

TEST(SocketBootstrap, ClientsWithoutTheSecretGetNoReplyAndStallNobody) {
  const Job job(2);
  ClientHello guess = make_client_hello(job.join_info(0).secret, job.address().port);
  guess.signature.back() ^= 1;
  std::vector<Connection> outsiders;
  for (const std::string& words : {to_bytes(guess), std::string(4000, '\xff')}) {
    Connection& outsider = outsiders.emplace_back(job.address());
    outsider.send_bytes(words);
    await_input(outsider);
    EXPECT_FALSE(outsider.receive_bytes(1));
    EXPECT_TRUE(outsider.closed());
  }
  for (int i = 0; i < 300; ++i) outsiders.emplace_back(job.address()).send_bytes(std::string(i % 3, 'x'));
  job.exchange();
  for (Connection& outsider : outsiders) EXPECT_FALSE(outsider.receive_bytes(1));
}

TEST(SocketBootstrap, AnotherVersionIsToldSoAndSoAreThoseWhoComeLater) {
  const Job job(2);
  const Secret secret = job.join_info(0).secret;
  Connection newer(job.address());
  newer.send_bytes(to_bytes(make_client_hello(secret, job.address().port)));
  await_input(newer);
  const auto reply = from_bytes<ServerHello>(newer.receive_bytes(sizeof(ServerHello)).value());
  newer.send_bytes(to_bytes(make_client_auth(secret, reply, {kProtocol + 1, 1, 2})));
  await_input(newer);
  EXPECT_THAT(std::get<Failure>(newer.receive().value()).text, HasSubstr("PE 1 uses another version"));
  EXPECT_THAT([&] { job.join(0); }, ThrowsMessage<Error>(HasSubstr("PE 1 uses another version")));
}

TEST(SocketBootstrap, GarbageFromAPeEndsTheJobWithItsName) {
  const Job job(2);
  Connection broken = connect_to_rendezvous(job.join_info(1), Seconds(30));
  broken.send_bytes(std::string(100, '\xff'));
  EXPECT_THAT([&] { job.join(0); }, ThrowsMessage<Error>(HasSubstr("from PE 1: a message of kind")));
}

TEST(SocketBootstrap, AnAbortReachesPesThatAreInNoCall) {
  const Job job(3);
  std::atomic<int> joined = 0;
  job.on_each_pe([&](int rank) {
    std::promise<std::string> news;
    const auto pe = job.join(rank, [&](const Error& error) { news.set_value(error.what()); });
    ++joined;
    if (rank == 2) {
      while (joined < 3) std::this_thread::yield();
      pe->abort("no luck");
      pe->abort("a second reason");
    } else {
      EXPECT_EQ(news.get_future().get(), "PE 2 failed: no luck");
    }
    EXPECT_THAT([&] { pe->barrier(); }, ThrowsMessage<Error>(HasSubstr("no luck")));
  });
}

TEST(SocketBootstrap, AllNameThePeThatLeftFirst) {
  const Job job(5);
  job.on_each_pe([&](int rank) {
    if (rank == 3) return static_cast<void>(job.join(rank));
    EXPECT_THAT([&] { test::checked_exchange(*job.join(rank)); },
                ThrowsMessage<Error>(testing::ContainsRegex("PE 3 on .* left the job without calling finalize")));
  });
}

TEST(SocketBootstrap, ATimeoutNamesThoseWhoNeverCame) {
  const Job job(4);
  job.on_each_pe([&](int rank) {
    if (rank % 2 == 1) return;
    EXPECT_THAT([&] { job.join(rank, {}, 1); }, ThrowsMessage<Error>(HasSubstr("1 s in init for PEs 1, 3;")));
  });
}

TEST(JoinJob, RefusesOptionsThatContradictEachOther) {
  const UniqueId id;
  EXPECT_THAT([&] { join_job({}, {}, {.mpi_comm = &id, .id = &id}, {}); }, ThrowsMessage<Error>(HasSubstr("both")));
  EXPECT_THAT([&] { join_job({}, {.bootstrap = BootstrapKind::pmix}, {.id = &id}, {}); },
              ThrowsMessage<Error>(HasSubstr("an id, which RAILYARD_BOOTSTRAP rules out")));
  EXPECT_THAT([&] { join_job({}, {}, {.size = 2}, {}); }, ThrowsMessage<Error>(HasSubstr("but no id")));
}

TEST(JoinJob, IsAloneWithoutALauncherAndRefusesDamagedVariables) {
  const auto alone = join_job({}, {}, {}, {});
  EXPECT_EQ(alone->size(), 1);
  test::checked_exchange(*alone);

  Environment variables = variables_of(Job(2).join_info(1));
  variables["RAILYARD_RUN_RANK"] = "2";
  EXPECT_THAT([&] { join_job(variables, {}, {}, {}); }, ThrowsMessage<Error>(HasSubstr("RAILYARD_RUN_*")));
}

}  // namespace
}  // namespace railyard::bootstrap
