// Threads stand for the PEs here, over real sockets. launcher_test.cpp has real processes.

#include <gmock/gmock.h>
#include <poll.h>

#include <atomic>
#include <future>
#include <thread>

#include "bootstrap/backends.hpp"
#include "bootstrap/rendezvous.hpp"
#include "checked_exchange.hpp"

namespace railyard::bootstrap {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Job {
 public:
  explicit Job(int size) : rendezvous_(*SocketAddress::parse("127.0.0.1:0"), size), size_(size) {}

  Ticket ticket(int rank) const { return rendezvous_.ticket(rank); }

  std::unique_ptr<Bootstrap> join(int rank, OnPeerFailure on_failure = {}, double timeout = 60) const {
    return join_over_sockets(ticket(rank), Seconds(timeout), std::move(on_failure));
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
  Rendezvous rendezvous_;
  int size_;
  std::jthread host_{[this](const std::stop_token& stop) {
    for (pollfd work{rendezvous_.descriptor(), POLLIN}; !stop.stop_requested(); poll(&work, 1, 10)) rendezvous_.serve();
  }};
};

TEST(SocketBootstrap, ExchangesAtEverySizeAndAgainAfterLeaving) {
  for (const int size : {1, 2, 3, 4, 5, 7, 8, 9, 21}) {
    const Job job(size);
    job.exchange();
    job.exchange();
  }
}

TEST(SocketBootstrap, ExchangesMoreThanTheSocketsHold) { Job(3).exchange(3 << 20); }

TEST(SocketBootstrap, CallersWithoutTheSecretHearNothingAndStallNobody) {
  const Job job(2);
  Ticket wrong = job.ticket(0);
  wrong.secret.back() ^= 1;
  Connection guesser = call(wrong.rendezvous, wrong);
  guesser.send(Tag::abort, "ignore me");
  std::vector<Connection> silent;
  silent.reserve(200);
  for (int i = 0; i < 200; ++i) silent.emplace_back(wrong.rendezvous, std::string(i % 3, 'x'));
  job.exchange();
  EXPECT_FALSE(guesser.receive());
  EXPECT_TRUE(guesser.closed());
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
                ThrowsMessage<Error>(HasSubstr("PE 3 left the job without calling finalize")));
  });
}

TEST(SocketBootstrap, ATimeoutNamesThoseWhoNeverCame) {
  const Job job(4);
  job.on_each_pe([&](int rank) {
    if (rank % 2 == 1) return;
    EXPECT_THAT([&] { job.join(rank, {}, 1); }, ThrowsMessage<Error>(HasSubstr("1 s in init for PEs 1, 3;")));
  });
}

TEST(SocketBootstrap, ASecondProcessCannotTakeARank) {
  const Job job(1);
  const auto pe = job.join(0);
  EXPECT_THAT([&] { job.join(0); }, ThrowsMessage<Error>(HasSubstr("another process is PE 0 already")));
  pe->leave();
}

TEST(JoinJob, IsAloneWithoutALauncherAndRefusesADamagedTicket) {
  const auto alone = join_job({}, {}, {}, {});
  EXPECT_EQ(alone->size(), 1);
  test::checked_exchange(*alone);

  Environment variables = variables_of(Job(2).ticket(1));
  variables["RAILYARD_RUN_RANK"] = "2";
  EXPECT_THAT([&] { join_job(variables, {}, {}, {}); }, ThrowsMessage<Error>(HasSubstr("RAILYARD_RUN_*")));
}

}  // namespace
}  // namespace railyard::bootstrap
