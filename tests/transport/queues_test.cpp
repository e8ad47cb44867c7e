// Peers and queues do not hold each other up.

#include <gmock/gmock.h>

#include <condition_variable>

#include "transport/fakes.hpp"
#include "transport/proxy/proxy.hpp"

namespace railyard::test {
namespace {

using namespace std::chrono_literals;

/// Completes all at each poll, except towards a peer that is stopped.
class CountingNic final : public Transport {
 public:
  struct CountingLink final : FakeLink {
    void send(std::span<std::byte> bytes) override {
      issue(reinterpret_cast<const packet::Record*>(&bytes[sizeof(packet::Header)])->offset);
    }
    void write(std::uint64_t remote, Local /*from*/, std::size_t /*bytes*/) override { issue(remote); }
    void read(std::uint64_t remote, Local /*to*/, std::size_t /*bytes*/) override { issue(remote); }

    void issue(std::uint64_t remote) {
      ++issued;
      targets.push_back(remote);
    }

    std::vector<std::uint64_t> targets;
  };

  Link& open(int pe, const CandidatePath& /*path*/) override {
    links_[pe].limits = {{.one_sided = true, .ordered = true}, false, 0, 1 << 20, 1000};
    return links_[pe];
  }

  void ring_doorbell() override {}

  bool poll(PacketReceiver& /*receiver*/) override {
    on_poll();
    for (auto& [pe, link] : links_) {
      if (pe != stopped_pe) link.done = link.issued;
    }
    return false;
  }

  const std::vector<std::uint64_t>& targets_on(int pe) const { return links_.at(pe).targets; }

  int stopped_pe = -1;
  std::function<void()> on_poll = [] {};

 private:
  std::map<int, CountingLink> links_;
};

struct PeWithTwoPeers {
  FakePe::Options options{.pe_count = 3};
  std::unique_ptr<CountingNic> unopened = std::make_unique<CountingNic>();
  CountingNic& nic = *unopened;
  FakePe pe{options, [this](const CandidatePath&, std::size_t) { return std::move(unopened); }};
};

class OneQueue : public testing::Test, protected PeWithTwoPeers {
 protected:
  /// Leaves PE 1 with far more than its link and the staging memory hold, and then uses PE 2 as heavily.
  void expect_pe_2_to_pass_pe_1() {
    Dispatcher& dispatcher = pe.dispatcher;
    for (const int peer : {1, 2}) {
      for (int round = 0; round < 1200; ++round) {
        dispatcher.put(peer, 0, Local::at(outside_.data()), outside_.size());
        dispatcher.fence();
        dispatcher.get(peer, 0, Local::at(outside_.data()), 8);
      }
    }
    dispatcher.checkpoint(1, {&first_is_done_});
    pe.await_checkpoint(2);
    EXPECT_EQ(first_is_done_, 0U);
  }

  std::vector<std::byte> outside_ = std::vector<std::byte>(8192);
  std::uint64_t first_is_done_ = 0;
};

TEST_F(OneQueue, AStoppedPeerHoldsUpNoOtherAndLosesNothing) {
  pe.connect(1);
  nic.stopped_pe = 1;
  expect_pe_2_to_pass_pe_1();
  nic.stopped_pe = -1;
  pe.quiet();
  EXPECT_EQ(first_is_done_, 1U);
}

TEST_F(OneQueue, APeerThatIsStillConnectingHoldsUpNoOther) {
  pe.out_of_band->unreachable_pe = 1;
  expect_pe_2_to_pass_pe_1();
}

TEST_F(OneQueue, ThePendingListOfAStoppedPeerIsBounded) {
  pe.out_of_band->unreachable_pe = 1;
  int posted = 0;
  for (; !pe.dispatcher.is_congested(1) && posted < 100'000; ++posted) pe.dispatcher.get(1, 0, Local::in_heap(0), 8);
  EXPECT_EQ(posted, 4096);
  EXPECT_FALSE(pe.dispatcher.is_congested(2));
}

// Each queue's poll returns only once the other queue is being polled too, which one thread could never bring about.
TEST(TwoQueues, AreServedAtOnce) {
  std::mutex mutex;
  std::condition_variable changed;
  int inside = 0;
  bool have_met = false;
  std::array<PeWithTwoPeers, 2> halves;
  for (PeWithTwoPeers& half : halves) {
    half.pe.connect(1);
    half.nic.on_poll = [&] {
      std::unique_lock lock(mutex);
      have_met |= ++inside == 2;
      changed.notify_all();
      changed.wait_until(lock, std::chrono::system_clock::now() + 1s, [&] { return have_met; });
      --inside;
    };
  }
  const Proxy proxy({&halves[0].pe.queue, &halves[1].pe.queue}, halves[0].pe.status,
                    [](const Error& error) { ADD_FAILURE() << error.what(); }, {.count = 2});
  std::unique_lock lock(mutex);
  EXPECT_TRUE(changed.wait_until(lock, std::chrono::system_clock::now() + 60s, [&] { return have_met; }));
}

// Two threads that serve two queues would otherwise write the same bytes at once.
TEST(TwoQueues, AreProbedInSeparatePartsOfTheHeap) {
  const PeWithTwoPeers first{{.me = 0, .queue = 2}};
  const PeWithTwoPeers second{{.me = 1, .queue = 7}};
  first.pe.out_of_band->partner = second.pe.out_of_band;
  second.pe.out_of_band->partner = first.pe.out_of_band;
  while (!first.pe.dispatcher.connections().endpoint(1).is_open()) {
    first.pe.dispatcher.progress();
    second.pe.dispatcher.progress();
  }
  const auto three_times_area = [](std::size_t queue) {
    return std::vector<std::uint64_t>(3, offsetof(detail::HeapHeader, probe_data) + queue * detail::kProbeBytes);
  };
  EXPECT_EQ(first.nic.targets_on(1), three_times_area(7)) << "a packet, a write and a read";
  EXPECT_EQ(second.nic.targets_on(0), three_times_area(2));
}

TEST(Connection, FollowsItsTableOfTransitions) {
  using enum Connection::State;
  CountingNic nic;
  Connection connection({});
  connection.open(nic.open(1, {}));
  std::array<std::byte, detail::kProbeBytes> data{};
  EXPECT_FALSE(connection.start_probe(0, {data.data(), nullptr}));
  connection.peer_has_connected();
  EXPECT_TRUE(connection.start_probe(0, {data.data(), nullptr}));
  EXPECT_FALSE(connection.finish_probe());
  connection.link().done = connection.link().issued;
  EXPECT_TRUE(connection.finish_probe());
  EXPECT_FALSE(connection.come_up());
  connection.peer_has_probed();
  EXPECT_TRUE(connection.come_up());
  EXPECT_THROW(connection.replay(), std::logic_error);

  connection.fail("cut");
  connection.peer_has_failed(0);
  connection.tick(10ms);
  EXPECT_FALSE(connection.report());
  connection.tick(10ms);
  EXPECT_TRUE(connection.report());
  EXPECT_EQ(connection.state(), closed);
  EXPECT_TRUE(connection.link().counts_are_final);
  EXPECT_THROW(connection.fail("again"), std::logic_error);
}

}  // namespace
}  // namespace railyard::test
