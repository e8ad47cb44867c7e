// Soft-RoCE never reorders, so it cannot show a missing fence or flush. These tests read what a NIC would be told.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/bytes.hpp"
#include "transport/fakes.hpp"

namespace railyard::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr WordUpdate kAdd{WordOp::add, 8, 1, 0};
constexpr WordUpdate kSwap{WordOp::set, 8, 1, 0};

/// A NIC with one peer, which finishes all and acknowledges all at each poll unless it is told to be silent.
class RecordingNic final : public Transport, public FakeLink {
 public:
  Link& open(int /*pe*/, const CandidatePath& /*path*/) override { return *this; }
  void ring_doorbell() override {}
  void flush_inbound() override { events.emplace_back("loopback"); }

  void write_inline(std::uint64_t /*remote*/, const void* /*from*/, std::size_t /*bytes*/) override { add("inline"); }
  void write(std::uint64_t /*remote*/, Local /*from*/, std::size_t bytes) override {
    add(fmt::format("write {}", bytes));
  }
  void read(std::uint64_t /*remote*/, Local /*to*/, std::size_t /*bytes*/) override { add("read"); }
  bool has_key(const LocalBuffer& /*buffer*/) const override { return has_keys; }
  void atomic(std::uint64_t /*remote*/, WordUpdate /*update*/, Local /*old_word*/) override { add("atomic"); }
  void fence() override {
    if (!events.empty()) events.emplace_back("fence");
  }

  void send(std::span<std::byte> bytes) override {
    static constexpr std::array kNames = {"put", "get", "atomic", "fetch", "flush", "data", "ack"};
    unacked_ = reinterpret_cast<const packet::Header*>(bytes.data())->number;
    std::string text = "packet:";
    for (std::size_t at = sizeof(packet::Header); at < bytes.size();) {
      const auto& record = *reinterpret_cast<const packet::Record*>(&bytes[at]);
      text += fmt::format(" {}", kNames.at(static_cast<int>(record.kind)));
      if (record.kind == packet::Kind::put) text += std::to_string(record.bytes);
      at += sizeof record + round_up(record.bytes, packet::kAlignment);
    }
    add(text);
  }

  bool poll(PacketReceiver& receiver) override {
    if (silent) return false;
    done = issued;
    if (unacked_ != 0) {
      events.emplace_back("acked");
      arriving = to_bytes(packet::Header{0, 1}) + to_bytes(packet::Record{packet::Kind::ack, {}, 0, 0, unacked_});
      unacked_ = 0;
    }
    if (!arriving.empty()) receiver.receive(1, std::as_bytes(std::span<const char>(std::exchange(arriving, {}))));
    return false;
  }

  std::vector<std::string> events;
  std::string arriving;
  bool silent = false;
  bool has_keys = false;

 private:
  void add(std::string event) {
    events.push_back(std::move(event));
    ++issued;
  }

  std::uint64_t unacked_ = 0;
};

template <bool ReachesHeaps, bool Failover = false, bool MapsPeer = false, bool Flushes = false>
class Recorded : public testing::Test {
 protected:
  explicit Recorded(Seconds timeout = 60s) : timeout_(timeout) {
    nic_.limits = {{.one_sided = ReachesHeaps, .ordered = true}, false, 64, 1000, 100};
    pe_.connect(1);
    nic_.limits.atomics = ReachesHeaps;
    nic_.events.clear();
  }

  void put_word(std::uint64_t remote) { dispatcher_.put(1, remote, Local::in_heap(0), 8); }

  Seconds timeout_;
  std::unique_ptr<RecordingNic> unopened_ = std::make_unique<RecordingNic>();
  RecordingNic& nic_ = *unopened_;
  FakePe pe_{{.paths = {{.own = {"nic"}, .stripe = 0, .flush_peer = Flushes, .flush_after_get = Flushes}},
              .timeout = timeout_,
              .failover = Failover,
              .maps_peer = MapsPeer},
             [this](const CandidatePath&, std::size_t) { return std::move(unopened_); }};
  Dispatcher& dispatcher_ = pe_.dispatcher;
};

using OneSidedProtocol = Recorded<true>;
using MessageProtocol = Recorded<false>;
using FailoverProtocol = Recorded<true, true>;
using MappedPeerProtocol = Recorded<true, false, true>;
using FlushedProtocol = Recorded<true, false, false, true>;

template <class Protocol>
struct WithShortTimeout : Protocol {
  WithShortTimeout() : Protocol(200ms) {}
};
using OneSidedWatchdog = WithShortTimeout<OneSidedProtocol>;
using MessageWatchdog = WithShortTimeout<MessageProtocol>;

TEST_F(FlushedProtocol, ASignalThatWaitsForItsFlushHoldsUpNothingElse) {
  nic_.silent = true;
  put_word(0);
  dispatcher_.signal(1, 64, WordOp::add, 1);
  dispatcher_.put(1, 1000, Local::in_heap(0), 1000);
  dispatcher_.progress();
  EXPECT_THAT(nic_.events, ElementsAre("inline", "read", "write 1000"));
  nic_.silent = false;
  dispatcher_.progress();
  EXPECT_EQ(nic_.events.back(), "atomic");
}

TEST_F(FlushedProtocol, ABarrierReadsOnce) {
  put_word(0);
  pe_.quiet();
  dispatcher_.notify(1, 8, 1);
  dispatcher_.notify(1, 16, 1);
  EXPECT_THAT(nic_.events, ElementsAre("inline", "read", "fence", "inline", "fence", "inline"));
}

TEST_F(FlushedProtocol, QuietReadsBehindWritesOnAnUnorderedLinkToo) {
  nic_.limits.ordered = false;
  dispatcher_.put(1, 0, Local::in_heap(0), 1000);
  dispatcher_.quiet({});
  EXPECT_THAT(nic_.events, ElementsAre("write 1000", "read"));
}

/// A registered buffer on a GPU that counts the host's copies. Nothing lies at its address.
class GpuBufferProtocol : public FlushedProtocol, public BufferAccess {
 protected:
  static constexpr std::size_t kBytes = 2500;

  GpuBufferProtocol() { pe_.queue.transports().add_buffer(buffer_); }

  void read(void* /*host*/, const std::byte* /*gpu*/, std::size_t bytes) override { copied_out_ += bytes; }
  void write(std::byte* /*gpu*/, const void* /*host*/, std::size_t bytes) override { copied_in_ += bytes; }
  DmaBuf export_dmabuf(std::span<std::byte> /*memory*/) const override { return {}; }

  void put_and_get() {
    dispatcher_.put(1, 0, local_, kBytes);
    dispatcher_.get(1, 0, local_, kBytes);
    pe_.await_checkpoint();
  }

  const LocalBuffer buffer_{{reinterpret_cast<std::byte*>(4096), kBytes}, 0, this};
  const Local local_ = Local::in_buffer(buffer_, buffer_.bytes.data());
  std::size_t copied_out_ = 0;
  std::size_t copied_in_ = 0;
};

TEST_F(GpuBufferProtocol, ANicWithAKeyNeedsNoCopyAndFlushesItsGet) {
  nic_.has_keys = true;
  put_and_get();
  EXPECT_EQ(copied_out_ + copied_in_, 0U);
  EXPECT_EQ(nic_.events.back(), "loopback");
}

TEST_F(GpuBufferProtocol, ItIsStagedForALinkThatReachesOnlyHostMemory) {
  nic_.limits.any_memory = true;
  put_and_get();
  EXPECT_EQ(copied_out_, kBytes);
  EXPECT_EQ(copied_in_, kBytes);
}

TEST_F(GpuBufferProtocol, AKernelOrAHostThreadThatNamesItAfterDeregistrationIsRefused) {
  const std::uint64_t distance =
      reinterpret_cast<std::uintptr_t>(local_.pointer()) - reinterpret_cast<std::uintptr_t>(pe_.heap->bytes().data());
  EXPECT_EQ(dispatcher_.locate(distance, kBytes).pointer(), local_.pointer());
  EXPECT_THROW(dispatcher_.locate(distance + 1, kBytes), Error);
  pe_.queue.transports().withdraw_buffer(buffer_);
  const auto is_refused = ThrowsMessage<Error>(HasSubstr("in a buffer that has been deregistered"));
  EXPECT_THAT([&] { dispatcher_.locate(distance, kBytes); }, is_refused);
  EXPECT_THAT([&] { put_and_get(); }, is_refused);
  EXPECT_THAT(nic_.events, ElementsAre());
}

TEST_F(FlushedProtocol, AGetIntoTheOwnHeapEndsWithALocalFlush) {
  dispatcher_.get(1, 0, Local::in_heap(0), 8);
  pe_.await_checkpoint();
  EXPECT_THAT(nic_.events, ElementsAre("read", "loopback"));
}

TEST_F(OneSidedProtocol, NoFlushIsAddedWhereThePlanAsksForNone) {
  dispatcher_.get(1, 0, Local::in_heap(0), 8);
  nic_.limits.ordered = false;
  dispatcher_.put(1, 0, Local::in_heap(0), 1000);
  pe_.quiet();
  EXPECT_THAT(nic_.events, ElementsAre("read", "write 1000"));
}

TEST_F(FailoverProtocol, AllThatATargetCanWatchGoesByMessage) {
  dispatcher_.put(1, 0, Local::in_heap(0), 1000);
  put_word(1000);
  dispatcher_.signal(1, 2000, WordOp::add, 1);
  dispatcher_.submit();
  EXPECT_THAT(nic_.events, ElementsAre("write 1000", "fence", "packet: put8 flush atomic"));
}

TEST_F(OneSidedProtocol, TransfersAreSplitAtTheNicsLimit) {
  std::uint64_t source_is_free = 0;
  dispatcher_.put(1, 0, Local::in_heap(0), 2500, {&source_is_free});
  EXPECT_EQ(source_is_free, 0U);
  EXPECT_THAT(nic_.events, ElementsAre("write 1000", "write 1000", "write 500"));
}

TEST_F(OneSidedProtocol, QuietReadsBehindUpdatesAndOnlyThen) {
  put_word(0);
  dispatcher_.quiet({});
  dispatcher_.atomic(1, 0, kAdd, nullptr);
  dispatcher_.quiet({});
  dispatcher_.notify(1, 8, 1);
  dispatcher_.quiet({});
  EXPECT_THAT(nic_.events, ElementsAre("inline", "read", "atomic", "read", "inline"));
}

TEST_F(MappedPeerProtocol, AnAtomicOnAMappedHeapIsFlushedAtOnce) {
  dispatcher_.atomic(1, 0, kAdd, nullptr);
  EXPECT_THAT(nic_.events, ElementsAre("atomic", "read"));
}

TEST_F(OneSidedProtocol, FenceReachesTheNicOnceAndOnlyWithTheNextUpdate) {
  dispatcher_.atomic(1, 0, kAdd, nullptr);
  dispatcher_.fence();
  dispatcher_.fence();
  put_word(0);
  put_word(8);
  dispatcher_.fence();
  EXPECT_THAT(nic_.events, ElementsAre("atomic", "fence", "inline", "inline"));
}

TEST_F(OneSidedProtocol, AWriteBehindAFenceWaitsUntilTheMessageBeforeIsApplied) {
  dispatcher_.atomic(1, 0, kSwap, nullptr);
  dispatcher_.fence();
  put_word(0);
  pe_.await_checkpoint();
  EXPECT_THAT(nic_.events, ElementsAre("packet: atomic", "acked", "inline"));
}

TEST_F(OneSidedProtocol, AMessageBehindAFenceHasTheWritesBeforeFlushed) {
  put_word(0);
  dispatcher_.fence();
  dispatcher_.atomic(1, 8, kSwap, nullptr);
  dispatcher_.submit();
  EXPECT_THAT(nic_.events, ElementsAre("inline", "fence", "packet: flush atomic"));
}

TEST_F(OneSidedProtocol, AtomicsGoByMessageToANicThatIsNotTheUpdater) {
  nic_.limits.atomics = false;
  dispatcher_.atomic(1, 0, kAdd, nullptr);
  dispatcher_.submit();
  EXPECT_THAT(nic_.events, ElementsAre("packet: atomic"));
}

TEST_F(OneSidedWatchdog, AFullQueueThatNeverDrainsNamesThePeer) {
  nic_.silent = true;
  EXPECT_THAT([&] { pe_.put_blocking(0, Local::in_heap(0), 1 << 20); },
              ThrowsMessage<Error>(HasSubstr("no answer in 0.2 s from PE 1 on b over a fake link")));
  EXPECT_EQ(nic_.issued - nic_.done, nic_.limits.in_flight);
}

TEST_F(MessageWatchdog, AFlagThatWantsNoAnswerIsStillWatched) {
  nic_.limits.ordered = false;
  dispatcher_.notify(1, 0, 1);
  dispatcher_.submit();
  nic_.done = nic_.issued;
  nic_.silent = true;
  const auto poll_for_ever = [&] {
    for (;; nic_.done = nic_.issued) dispatcher_.progress();
  };
  EXPECT_THAT(poll_for_ever, ThrowsMessage<Error>(HasSubstr("no answer")));
}

TEST_F(MessageProtocol, NeighboursMergeButNotAcrossAFence) {
  for (const std::uint64_t remote : {0, 8, 16, 64}) put_word(remote);
  dispatcher_.fence();
  put_word(72);
  std::uint64_t is_done = 0;
  dispatcher_.checkpoint(1, {&is_done});
  dispatcher_.submit();
  EXPECT_THAT(nic_.events, ElementsAre("packet: put24 put8 put8"));
  EXPECT_EQ(is_done, 0U);
  dispatcher_.progress();
  EXPECT_EQ(is_done, 1U);
}

TEST_F(MessageProtocol, APacketIsAppliedOnce) {
  const std::string add = to_bytes(packet::Header{1, 1}) +
                          to_bytes(packet::Record{packet::Kind::atomic, WordOp::add, 8, 16, 0}) +
                          to_bytes(packet::Operands{5, 0});
  nic_.arriving = add;
  dispatcher_.progress();
  nic_.arriving = add;
  EXPECT_THROW(dispatcher_.progress(), Error);
  EXPECT_EQ(pe_.heap->bytes()[0], std::byte{5});
}

TEST_F(MessageProtocol, DamagedPacketsAreRefused) {
  using packet::Kind;
  using packet::Record;
  const std::string header = to_bytes(packet::Header{1, 1});
  const std::string word(8, 'x');
  const std::vector packets = {
      header.substr(1),
      to_bytes(packet::Header{7, 1}),
      header + to_bytes(Record{Kind::put, {}, 0, 16, 0}) + word,
      header + to_bytes(Record{Kind::put, {}, 0, 8, kHeapAlignment - 4}) + word,
      header + to_bytes(Record{Kind::get, {}, 0, 8, ~std::uint64_t{0}}),
      header + to_bytes(Record{Kind::atomic, {}, 8, 16, 4}) + word + word,
      header + to_bytes(Record{Kind::data, {}, 0, 8, 0}) + word,
      header + to_bytes(Record{Kind::ack, {}, 0, 0, 3}),
  };
  for (const std::string& damaged : packets) {
    nic_.arriving = damaged;
    EXPECT_THAT([&] { dispatcher_.progress(); }, ThrowsMessage<Error>(HasSubstr("damaged")));
  }
}

}  // namespace
}  // namespace railyard::test
